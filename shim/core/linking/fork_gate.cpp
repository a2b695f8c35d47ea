#include "core/linking/fork_gate.hpp"

#include <sched.h>

#include <atomic>

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"

namespace clprof::shim {
namespace {

constexpr uint64_t kLongestForkDelay = 200 * kMillisecond;

CLPROF_PER_PROCESS std::atomic<int> loads = 0;
CLPROF_PER_PROCESS std::atomic<int> forks = 0;

// False if the deadline came first. Not a sleep, at which the thread could be cancelled.
bool wait_for_none(const std::atomic<int>& count, uint64_t deadline) {
  for (; count > 0; sched_yield()) {
    if (now() > deadline) return false;
  }
  return true;
}

}  // namespace

HoldOffForks::HoldOffForks() {
  ++loads;
  for (uint64_t deadline = 0; forks > 0;) {
    if (deadline == 0) deadline = now() + kLongestForkDelay;
    --loads;
    const bool has_passed = wait_for_none(forks, deadline);
    ++loads;
    if (!has_passed) return;
  }
}

HoldOffForks::~HoldOffForks() { --loads; }

void close_gate_before_fork() {
  ++forks;
  wait_for_none(loads, now() + kLongestForkDelay);
}

void open_gate_in_parent() { --forks; }

}  // namespace clprof::shim
