#include "sampler/scheduler.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <array>
#include <cstdlib>
#include <utility>

namespace clprof::shim::sampler {

// With the usual slack, the kernel fires our timer together with one that ends a sleep of the program's. And
// from Linux 6.12, only a thread with a shorter slice takes the core from one that is running.
void ask_to_wake_on_time() {
  prctl(PR_SET_TIMERSLACK, 1);
  // A filter may kill the program for sched_setattr, as systemd's ~@resources does.
  if (prctl(PR_GET_SECCOMP) > 0) return;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      (attributes.policy != SCHED_OTHER && attributes.policy != SCHED_BATCH))
    return;
  constexpr uint64_t kShortestSlice = 100'000;
  attributes.policy = SCHED_OTHER;
  attributes.runtime = kShortestSlice;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// The file gives the time on a processor, the time in wait for one, and the number of turns. A kernel that
// does not keep these gives zeros.
std::optional<uint64_t> RunQueue::take_wait() {
  std::array<char, 80> text{};
  if (!file_.is_open() || file_.read(text.data(), text.size() - 1, 0) == 0) return std::nullopt;
  std::array<uint64_t, 3> numbers{};
  char* at = text.data();
  for (uint64_t& number : numbers) number = std::strtoull(at, &at, 10);
  if (numbers[2] == 0) return std::nullopt;
  const uint64_t waited = numbers[1] / unit_;
  return waited - std::min(std::exchange(waited_, waited), waited);
}

}  // namespace clprof::shim::sampler
