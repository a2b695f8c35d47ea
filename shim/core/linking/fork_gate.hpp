// The child of a fork inherits the dynamic loader's state as it is, and hangs or aborts at its next dlopen if
// another thread was loading a library. So a fork and the few loads on our own threads take turns. Each waits
// only so long, since the other may need a lock that it holds.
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
