#pragma once

#include "log/records.hpp"

namespace clprof::shim {

// Chooses the commands that are timed under CLPROF_SAMPLE. Each draw is independent of all others, so no
// rhythm of the program can line up with it.
class CommandSampler {
 public:
  // A site's first launches are all timed: they are often unlike the rest, and many sites have no more.
  static constexpr uint32_t kAlwaysTimed = 16;

  CommandSampler(uint32_t one_in, uint64_t seed) : highest_winner_(UINT64_MAX / one_in), state_(seed) {}

  // The site flags for a launch that follows so many of its site.
  uint8_t flags_after(uint32_t launches) {
    if (launches < kAlwaysTimed) return 0;
    return log::site_flag::kSampled | (next() <= highest_winner_ ? 0 : log::site_flag::kUntimed);
  }

 private:
  // SplitMix64.
  uint64_t next() {
    uint64_t value = state_ += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
  }

  uint64_t highest_winner_;
  uint64_t state_;
};

}  // namespace clprof::shim
