// What the sampler asks of the kernel's scheduler.
#pragma once

#include <optional>
#include <random>

#include "core/basics/semaphore.hpp"
#include "sampler/proc_file.hpp"

namespace clprof::shim::sampler {

// So that this thread wakes when its time has come, and not when a thread on the same core goes to sleep.
void ask_to_wake_on_time();

// Calls `look(time, due)` until that gives false, or `stop` is posted. Random pauses keep the samples from
// falling into step with the program's loop.
void at_random_times(uint64_t mean, Semaphore& stop, auto&& look) {
  ask_to_wake_on_time();
  std::minstd_rand random(now());
  for (uint64_t due = now(), looked = due;;) {
    due = std::max(due + mean / 2 + random() % mean, looked + mean / 4);
    if (stop.wait_until(std::max(due, now() + mean / 4))) return;
    looked = now();
    if (!look(looked, due)) return;
  }
}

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
