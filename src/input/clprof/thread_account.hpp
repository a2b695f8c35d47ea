#pragma once

#include <map>

#include "input/clprof/definitions.hpp"

namespace clprof::input {

// How long the kernel says that a thread was on a processor, and how long it waited for one.
struct ThreadTimes {
  Time running = 0;
  Time queued = 0;
  bool tells_waits = false;
};

// Sets one thread's samples against its times, for what a look alone gets wrong:
// - It cannot tell a thread that runs from one that waits for a processor.
// - The sampler's own timer may end the thread's sleep a little early, so that it is found ready.
// - On a core that they share, the sampler may get its turn only when the thread goes to sleep.
// Each sample spends from the measured times, and what is left of them decides those cases.
class ThreadAccount {
 public:
  explicit ThreadAccount(LogDefinitions& definitions) : definitions_(&definitions) {}

  // Adds the sample to `settled`, in one piece or several. `times` are those of its span.
  void settle(HostSample sample, bool was_late, ThreadTimes times, std::vector<HostSample>& settled);

 private:
  struct Looks {
    Time first = 0;
    uint64_t all = 0;
    uint64_t blocked = 0;
  };

  void settle_ready(HostSample& sample, const Looks& looks, bool was_late);
  void settle_late(HostSample& sample, const Looks& looks, std::vector<HostSample>& settled);

  LogDefinitions* definitions_;
  ThreadTimes left_;
  std::map<std::pair<const HostStack*, const std::string*>, Looks> looks_at_;
  HostSample last_running_;  // that a punctual look found
};

}  // namespace clprof::input
