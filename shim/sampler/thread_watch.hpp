#pragma once

#include <optional>

#include "log/records.hpp"
#include "sampler/scheduler.hpp"

namespace clprof::shim::sampler {

// What the kernel says of another thread of this process.
class ThreadWatch {
 public:
  // With `may_open_files` false, states are told only by the processor time.
  ThreadWatch(uint32_t thread, bool may_open_files) : thread_(thread), may_open_files_(may_open_files) {}

  // It is `unknown` where the clock has not moved, but may be too coarse to show a short run.
  enum class Progress : uint8_t { none, unknown, some, ended };
  // Since the last call.
  Progress look(uint64_t time);

  struct Sleep {
    bool is_asleep = false;
    long call = -1;                                // the number of its system call, if that is known
    uintptr_t argument = 0;                        // the first of that call
    uintptr_t stack_pointer = 0, instruction = 0;  // zero if unknown

    bool operator==(const Sleep&) const = default;
  };
  // Call after `look`.
  Sleep sleep();
  log::Sleep reason_of(const Sleep& sleep) const;

  // Whether it has one at this instant.
  bool is_on_processor() const;

  struct Times {
    uint64_t running = 0;
    std::optional<uint64_t> queued;
  };
  // From the last call to the latest look, in the log's unit. What is left over counts next time.
  Times take_times();

 private:
  std::optional<uint64_t> processor_time() const;
  void open_files();

  uint32_t thread_;
  bool may_open_files_;
  std::optional<ProcFile> state_;
  std::optional<RunQueue> queue_;
  bool tells_system_call_ = false;
  uint64_t looked_at_ = 0;
  uint64_t processor_time_ = UINT64_MAX;
  uint64_t taken_time_ = UINT64_MAX;
  bool has_mostly_run_ = true;
};

}  // namespace clprof::shim::sampler
