#pragma once

#include <map>

#include "input/clprof/definitions.hpp"

namespace clprof::input {

// How long the kernel says that a thread was on a processor, and how long it waited for one.
struct ThreadTimes {
  Time running = 0;
  Time queued = 0;
};

// Sets one thread's samples against its times. A look cannot tell a thread that runs from one that waits for
// a processor. And where the sampler shares a core with the thread, it may get that core only when the thread
// goes to sleep. So each sample spends from the measured times, and what they have left decides those two
// cases.
class ThreadAccount {
 public:
  explicit ThreadAccount(LogDefinitions& definitions) : definitions_(&definitions) {}

  // Adds the sample to `settled`, in one piece or several. `times` are those of its span.
  void settle(HostSample sample, bool was_late, ThreadTimes times, std::vector<HostSample>& settled);

 private:
  struct Looks {
    uint64_t all = 0;
    uint64_t blocked = 0;
  };

  void settle_late(HostSample& sample, std::vector<HostSample>& settled);
  void settle_ready(HostSample& sample, bool is_where_it_sleeps);

  LogDefinitions* definitions_;
  ThreadTimes left_;
  std::map<std::pair<const HostStack*, const std::string*>, Looks> looks_at_;
  HostSample last_running_;
  unsigned loans_ = 0;  // of its place to late looks
};

}  // namespace clprof::input
