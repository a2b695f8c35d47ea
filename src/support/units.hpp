// Quantities as people read them, to three significant digits.
#pragma once

#include <cstdint>
#include <string>

namespace clprof {

std::string format_duration(double nanoseconds);
// In powers of 1000, as bandwidth is quoted.
std::string format_bytes(double bytes);
std::string format_flops(double flops);
// Zero if the whole is.
inline double percent_of(int64_t part, int64_t whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// 1,234,567
std::string format_count(uint64_t count);
// "1 command", "2 commands"
std::string counted(uint64_t count, std::string_view noun);

}  // namespace clprof
