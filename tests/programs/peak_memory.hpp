#pragma once

#include <fstream>
#include <string>

#include "program.hpp"

// Not from getrusage, whose peak starts at that of the parent process.
inline long peak_memory_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  long peak = 0;
  REQUIRE(!(status >> peak).fail());
  return peak;
}
