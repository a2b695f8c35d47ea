// CUPTI ties a record to its call by a 32-bit number, which a long run wraps.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "log/format.hpp"

namespace clprof::shim::cuda {

// The call id for the log: of all that end in these 32 bits, the nearest to the recent ones.
inline uint64_t call_id(uint32_t correlation) {
  constexpr int64_t kRefreshAfter = 1 << 20;  // so that threads rarely write the shared word
  static constinit std::atomic<uint64_t> recent = log::kDriverIdBase;
  const uint64_t base = recent.load(std::memory_order_relaxed);
  const int64_t distance = static_cast<int32_t>(correlation - static_cast<uint32_t>(base));
  if (std::abs(distance) > kRefreshAfter) recent.store(base + distance, std::memory_order_relaxed);
  return base + distance;
}

// Which of the last few million calls were left out, so that their records are too.
class SkippedCalls {
 public:
  void set(uint32_t correlation, bool skipped) {
    if (skipped == contains(correlation)) return;
    std::atomic<uint64_t>& word = words_[correlation / 64 % kWords];
    const uint64_t bit = uint64_t{1} << correlation % 64;
    skipped ? word.fetch_or(bit) : word.fetch_and(~bit);
  }
  bool contains(uint32_t correlation) const {
    return words_[correlation / 64 % kWords].load(std::memory_order_relaxed) >> correlation % 64 & 1;
  }

 private:
  static constexpr size_t kWords = 1 << 16;
  std::atomic<uint64_t> words_[kWords]{};
};

inline constinit SkippedCalls skipped_calls;

}  // namespace clprof::shim::cuda
