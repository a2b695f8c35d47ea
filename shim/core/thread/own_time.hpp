// Our own slow work on a thread of the program, so that the tool does not blame the program for it.
#pragma once

#include "core/basics/clock.hpp"

namespace clprof::shim {

class ThreadLog;

// Logs its lifetime, if that is long enough to matter. It reads the clock twice, so it is for rare paths.
class OwnTime {
 public:
  // `work` is a literal.
  explicit OwnTime(const char* work) : work_(work) {}
  ~OwnTime();
  OwnTime(const OwnTime&) = delete;
  OwnTime& operator=(const OwnTime&) = delete;

  // It never opens a log. Spans of threads that had none wait for the next that does.
  static void write_waiting(ThreadLog& log);

 private:
  const char* work_;
  uint64_t start_ = now();
};

}  // namespace clprof::shim
