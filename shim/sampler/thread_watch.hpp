#pragma once

#include <optional>

#include "sampler/proc_file.hpp"

namespace clprof::shim::sampler {

// What the kernel says of another thread of this process.
class ThreadWatch {
 public:
  // With `may_open_files` false, states are told only by the processor time.
  ThreadWatch(uint32_t thread, bool may_open_files) : thread_(thread), may_open_files_(may_open_files) {}

  enum class Progress : uint8_t { none, some, ended };
  // Since the last call.
  Progress look(uint64_t time);

  struct Sleep {
    bool is_asleep = false;
    uintptr_t futex = 0;  // on which it sleeps, if any
  };
  // Call after `look`.
  Sleep sleep();

 private:
  uint32_t thread_;
  bool may_open_files_;
  std::optional<ProcFile> system_call_;
  uint64_t looked_at_ = 0;
  uint64_t processor_time_ = UINT64_MAX;
  bool has_mostly_run_ = true;
};

}  // namespace clprof::shim::sampler
