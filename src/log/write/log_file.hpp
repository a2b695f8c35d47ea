#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "log/write/disk_writer.hpp"
#include "log/write/tail_writer.hpp"

namespace clprof::log {

// What a log asks of the program around it. All but the first are called on the log's own thread.
struct Surroundings {
  std::function<bool(std::function<void()>)> start_thread;  // by default, an ordinary one
  // Comes before the log is created. It returns the log's permissions.
  std::function<mode_t()> prepare = [] { return 0666; };
  // The nth path to try if the log's is taken. Empty to give up.
  std::function<std::string(unsigned)> other_path = [](unsigned) { return ""; };
  // For counting the commands in chunks that could not be written.
  std::function<bool(uint32_t site)> is_command = [](uint32_t) { return false; };
};

// A log being written. Any thread takes chunks from it, which are memory, and a thread of its own copies them
// to the disk. Chunks that are waiting for their slots there are the backlog.
class LogFile final : public SlotSource {
 public:
  // Whether new calls are to be logged.
  enum class Intake : uint8_t {
    open,
    behind,  // after `wait_for_writer`
    paused,  // not until the disk has taken some of the backlog; calls in flight are still completed
    stopped
  };

  // It never overwrites. It waits only briefly for the file, and a failure shows in `stop_reason`.
  LogFile(std::string path, uint64_t file_id, FileOptions options, Surroundings surroundings = {});
  ~LogFile() override;

  Slot* next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) override;
  Intake intake() const { return intake_.load(std::memory_order_relaxed); }
  // Gives the log's thread the processor time to catch up. It does not wait for a disk that is slow or full.
  void wait_for_writer();

  bool is_created() const { return is_created_; }
  const std::string& path() const { return is_created() ? path_ : wanted_path_; }
  uint64_t file_id() const { return file_id_; }
  // The size within which the log keeps the latest; zero if it has none. The disk may change that at any
  // time.
  uint64_t kept_size() const { return disk_.kept_size(); }
  bool has_overwritten() const { return status_.get(Status::checkpoints) != 0; }
  bool is_limited_by_disk() const { return disk_.is_limited_by_disk(); }
  bool is_disk_full() const { return is_disk_full_; }
  // On the steady clock.
  uint64_t paused_at() const { return paused_at_; }
  // Definitions are never overwritten, so they get only a part of such a log, and those of samples less.
  enum class Share : uint8_t { all, samples };
  bool has_room_for_names(Share share = Share::all) const;

  // Whether a kill would lose what has not been flushed, or hide it from the machines that share the folder.
  bool gains_by_flushing() const { return gains_by_flushing_.load(std::memory_order_relaxed); }
  // Has what is committed written ahead of time, unless that has been costly of late. It does not wait.
  void flush_soon();
  // These wait for the disk, for as long as it makes progress. They are safe in a signal handler.
  void flush() { request(false); }
  void finish() { request(true); }

  void raise_status(Status which, uint64_t value) { status_.raise(which, value); }
  void count_dropped(uint64_t commands) { raise_status(Status::dropped, dropped_ += commands); }
  uint64_t dropped() const { return dropped_; }
  void stop(StopReason reason, int error = 0);
  StopReason stop_reason() const { return stop_reason_.load(std::memory_order_relaxed); }
  int stop_error() const { return stop_error_; }

  // For the child of a fork, which must not keep the file open.
  void abandon();

 private:
  using Clock = std::chrono::steady_clock;

  void request(bool finishes);
  bool wait_while_progressing(std::unique_lock<std::mutex>& lock, Clock::duration patience, auto&& is_done);
  uint64_t backlog() const { return chunks_begun_ - chunks_placed_; }
  void update_intake();
  void stop_locked(StopReason reason, int error);
  void take_first_frame();

  void serve();
  void create();
  void look_at_chunks();
  void write(bool finishes);
  void note_progress(const BufferedChunk* finished);
  uint64_t unwritten_commands() const;

  const std::string wanted_path_;
  const uint64_t file_id_;
  const FileOptions options_;
  const Surroundings surroundings_;
  std::string path_;
  FileHeader header_without_frame_;
  StatusWords status_{header_without_frame_};

  // It is never held while the disk is used. The program's threads block their signals first, since a handler
  // may call exit.
  std::mutex mutex_;
  std::condition_variable has_work_, has_progressed_;
  TailWriter tail_;
  TailFrame* first_frame_ = nullptr;  // it holds the status words, so it lives as long as the log
  std::list<BufferedChunk> begun_;
  uint64_t chunks_begun_ = 0, chunks_placed_ = 0, slots_in_file_ = 0, chunks_outside_tail_ = 0;
  uint64_t steps_ = 0, requests_ = 0, answers_ = 0;
  bool is_ready_ = false, has_thread_ = true, wants_round_ = false, wants_finish_ = false, wants_end_ = false;
  bool is_held_up_ = false;  // by the disk, as far as can be told
  bool is_finished_ = false;

  // Only the log's own thread touches these.
  DiskWriter disk_{file_id_, options_, [this](const BufferedChunk* finished) { note_progress(finished); }};
  Clock::time_point last_step_;
  long sleeps_ = 0;
  bool has_given_up_ = false, has_counted_loss_ = false;

  std::atomic<Intake> intake_ = Intake::open;
  std::atomic<bool> is_created_ = false, is_disk_full_ = false, gains_by_flushing_ = false;
  std::atomic<Clock::time_point> next_early_flush_{};
  std::atomic<uint64_t> chunks_of_definitions_ = 0, dropped_ = 0, paused_at_ = 0;
  std::atomic<StopReason> stop_reason_ = StopReason::none;
  std::atomic<int> stop_error_ = 0;
};

}  // namespace clprof::log
