#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>

#include "log/file_options.hpp"
#include "log/write/file_thread.hpp"
#include "log/write/ring.hpp"
#include "log/write/tail_writer.hpp"

namespace clprof::log {

// A log being written: hands out slots, and keeps the status words. Safe to use from any thread.
class LogFile final : public SlotSource {
 public:
  // Never overwrites. Throws std::system_error, and then leaves no file.
  LogFile(const std::string& path, uint64_t file_id, FileOptions options);
  ~LogFile() override;

  Slot* next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) override;
  bool trim(Slot* slot) override;
  // For the background thread: makes the room that a writer would soon have to wait for.
  void make_room_early();
  // The size within which the log keeps the latest; zero if it has none. The disk may give it one at any
  // time.
  uint64_t kept_size() const { return kept_size_.load(std::memory_order_relaxed); }
  bool has_overwritten() { return status(Status::checkpoints) != 0; }
  bool is_limited_by_disk() const { return is_limited_by_disk_; }
  // Definitions are never overwritten, so they get only a part of such a log.
  // Stacks that only samples have found get half of that part, so that they never crowd out kernels' names.
  enum class Share : uint8_t { all, samples };
  bool has_room_for_names(Share share = Share::all) const {
    return share == Share::all ? has_room_for_names_ : has_room_for_sampled_stacks_;
  }
  // Writes out what is committed, and notices a log that has been lost.
  void flush();
  // Whether a kill would lose what has not been flushed, or hide it from the machines that share the folder.
  bool gains_by_flushing() const { return gains_by_flushing_.load(std::memory_order_relaxed); }
  // The last flush. It also learns of the errors that a file server reports late.
  void finish();

  // Status values only grow.
  void raise_status(Status which, uint64_t value);
  void stop(StopReason reason, int error = 0);
  StopReason stop_reason() const { return stop_reason_.load(std::memory_order_relaxed); }
  int stop_error() const { return stop_error_; }

  uint64_t file_id() const { return file_id_; }
  // So that the process can end with the last of its own threads.
  void stop_thread();
  bool has_thread() const { return thread_.is_running(); }
  // For the child of a fork, which must not keep the file open.
  void abandon();

 private:
  auto on_file_thread(auto&& work);
  int create(const std::string& path);
  int grow();
  int open_slot();
  int look_at_disk();
  int keep_within(uint64_t size);
  int make_room(bool early);
  void find_memory(Slot& slot);
  int check_file();
  int write_committed();
  void retire(Slot* slot);
  void stop_on(int error);
  std::atomic_ref<uint64_t> status(Status which);

  const uint64_t file_id_;
  const FileOptions options_;
  std::mutex mutex_;
  FileThread thread_;
  Descriptor file_;
  TailWriter tail_;
  std::list<Slot> slots_;  // the first holds the file header, and lives as long as the file
  FileHeader* header_ = nullptr;
  uint64_t slot_count_ = 0;
  uint64_t size_ = 0;
  uint64_t next_look_ = 0;
  uint64_t max_size_ = options_.max_size;
  Ring ring_{file_, file_id_, slot_count_, [this] { return grow(); }};
  std::atomic<uint64_t> kept_size_ = 0;
  std::atomic<bool> is_limited_by_disk_ = false;
  std::atomic<bool> has_room_for_names_ = true;
  std::atomic<bool> has_room_for_sampled_stacks_ = true;
  bool first_slot_taken_ = false;
  bool has_a_name_ = false;
  bool is_lost_ = false;
  bool has_slot_outside_tail_ = false;
  std::array<uint64_t, 8> flushed_status_{};
  std::atomic<bool> gains_by_flushing_ = false;
  std::atomic<StopReason> stop_reason_ = StopReason::none;
  std::atomic<int> stop_error_ = 0;
};

}  // namespace clprof::log
