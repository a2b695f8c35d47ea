#pragma once

namespace clprof::launch {

// While this lives, the first signal that asks us to end is only noted, so that the runs so far can be
// reported. A second one has its usual effect. There is one at a time.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  // For a signal that came while a program ran, when all are blocked.
  static void note(int number);
  // Zero if there has been none.
  static int signal();
};

}  // namespace clprof::launch
