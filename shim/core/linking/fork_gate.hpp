// fork() copies the lock on the dynamic loader's list of libraries as it is, and a child that inherits it
// held hangs at its next dlopen. So our walks over that list and the host's forks take turns. Each waits only
// so long, since the other may need a lock that it holds.
#pragma once

namespace clprof::shim {

class HoldOffForks {
 public:
  HoldOffForks();
  ~HoldOffForks();
  HoldOffForks(const HoldOffForks&) = delete;
  HoldOffForks& operator=(const HoldOffForks&) = delete;
};

void close_gate_before_fork();
void open_gate_in_parent();

}  // namespace clprof::shim
