// What the sampler asks of the kernel's scheduler.
#pragma once

#include <optional>

#include "sampler/proc_file.hpp"

namespace clprof::shim::sampler {

// So that this thread wakes when its time has come, and not when a thread on the same core goes to sleep.
void ask_to_wake_on_time();

// A thread's waits for a processor.
class RunQueue {
 public:
  RunQueue(const std::string& schedstat, uint64_t unit) : file_(schedstat), unit_(unit) { take_wait(); }

  // Those that have ended since the last call, added up, in the unit. None if the kernel does not tell.
  std::optional<uint64_t> take_wait();

 private:
  ProcFile file_;
  uint64_t unit_;
  uint64_t waited_ = 0;
};

}  // namespace clprof::shim::sampler
