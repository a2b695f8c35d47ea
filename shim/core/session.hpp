#pragma once

#include <memory>
#include <unordered_map>

#include "core/basics/digest_map.hpp"
#include "core/thread/site.hpp"
#include "log/write/chunk_writer.hpp"
#include "log/write/log_file.hpp"

namespace clprof::shim {

// This process's recording: its log, and the definitions in it. Made at first use and never destroyed.
class Session {
 public:
  // Null only while we are asleep, or when memory has run out.
  static Session* get() {
    Session* const session = existing();
    return session ? session : start();
  }
  static Session* existing() { return instance.load(std::memory_order_acquire); }
  static void forget_after_fork();

  log::LogFile& file() const { return *file_; }
  const std::string& path() const { return file_->path(); }
  // False for good once the log has stopped, or could not be created.
  bool is_recording() const { return file_->stop_reason() == log::StopReason::none; }

  // Of the process, since the Unix epoch.
  uint64_t start_wall_time() const { return start_wall_time_; }

  // With CLPROF_SYNC or CLPROF_BREAK, which take a slower path.
  bool watches_launches() const { return watches_launches_; }
  // One OpenCL command in so many is timed.
  uint32_t sample() const { return sample_; }

  bool records_memory() const { return records_memory_; }
  bool wants_legacy_logs() const { return wants_legacy_logs_; }

  // These give the record an id, and return it.
  uint32_t define(log::DeviceRecord device);
  uint32_t define(log::QueueRecord queue);
  uint32_t define(const Site& site);
  uint32_t define(log::ModuleRecord module);
  struct FrameTexts {
    const char *function, *file, *shapes, *model, *class_name;
  };
  uint32_t define(log::FrameRecord frame, const FrameTexts& texts);

  // Writes a name that is not kept in memory, and returns what stands for it in a site.
  const char* name_only_in_log(std::string_view text);

  // Adds a record that has no id to the definitions.
  void note(const auto& record) {
    const std::lock_guard lock(mutex_);
    definitions_.record(record);
  }
  // Warns, and leaves the warning in the log.
  void report_loss(const std::string& reason);
  // For a command that was not logged. Outside the window, or with no session, that is no loss.
  static void count_dropped();
  // The same for a call that found no log to write to. If there is one by now, it only came before the
  // window.
  static void count_unless_recording();
  void stop_for_lack_of_memory();

  // After a wait, so that a crash then loses little even where the tail cannot be had.
  void flush_soon() const {
    if (file_->gains_by_flushing()) file_->flush_soon();
  }
  // For CLPROF_SYNC, since a kernel's fault may end the process.
  void save_before_fault();
  // Waits until all that has been logged is in the file.
  void flush();
  void tick();
  void finish();
  // Safe in a signal handler.
  void note_end(int exit_status, int crash_signal);

 private:
  Session();
  static Session* start();
  void define_process();
  uint32_t string_id(const char* text);
  uint32_t write(const Site& site);
  uint32_t defined_once(std::string_view bytes, auto&& define);
  bool may_define();
  bool is_command(uint32_t site);
  void report_state();
  void report_pause();

  [[gnu::visibility("hidden")]] static constinit std::atomic<Session*> instance;

  const bool watches_launches_;
  const uint32_t sample_;
  const bool records_memory_;
  const bool wants_legacy_logs_;
  uint64_t start_wall_time_ = 0;

  std::mutex mutex_;  // for the definitions
  std::vector<bool> command_sites_{false};
  const std::unique_ptr<log::LogFile> file_;
  log::ChunkWriter definitions_;
  std::unordered_map<const char*, uint32_t> strings_;
  DigestMap<uint32_t> defined_;  // the latest sites, and names that are only in the log
  bool lacks_names_ = false;
  uint32_t string_count_ = 0;
  uint32_t devices_ = 0;
  uint32_t queues_ = 0;
  uint32_t sites_ = 0;
  uint32_t modules_ = 0;
  uint32_t frames_ = 0;

  std::atomic<bool> creation_reported_ = false;
  std::atomic<bool> is_paused_ = false;
  std::atomic<bool> has_crashed_ = false;
  std::atomic<bool> limit_reported_ = false;
  std::atomic<bool> stop_reported_ = false;
};

// Runs bookkeeping that may allocate. Running out of memory stops the recording, not the host.
[[gnu::always_inline]] inline void guarded(auto&& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    if (Session* const session = Session::existing()) session->stop_for_lack_of_memory();
  }
}

}  // namespace clprof::shim
