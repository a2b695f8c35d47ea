#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace clprof {

// A bar on stderr for one stage of long work. It shows only on a terminal, and erases itself.
class Progress {
 public:
  Progress(std::string stage, uint64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(uint64_t amount) {
    done_ += amount;
    if (done_ >= next_look_) look_at_clock();
  }

 private:
  void look_at_clock();

  std::string stage_;
  uint64_t total_;
  uint64_t done_ = 0;
  uint64_t next_look_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace clprof
