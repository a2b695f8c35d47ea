// Sums and shares of quantities, and their text as people read it, to three significant digits.
#pragma once

#include <cstdint>
#include <string>

namespace clprof {

std::string format_duration(double nanoseconds);
// "1.20 ms to 3.41 ms", rounded outwards.
std::string format_range(int64_t low, int64_t high);
// "~2.1 s", with only as many digits as so many samples can support.
std::string format_estimate(double nanoseconds, uint64_t samples);
// In powers of 1000, as bandwidth is quoted.
std::string format_bytes(double bytes);
std::string format_flops(double flops);
// Sums of damaged times may not fit.
inline int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

// Zero if the whole is.
inline double percent_of(int64_t part, int64_t whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// 1,234,567
std::string format_count(uint64_t count);
// "1 command", "2 commands"
std::string counted(uint64_t count, std::string_view noun);

}  // namespace clprof
