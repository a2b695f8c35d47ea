#include "support/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace clprof {
namespace {

std::string scaled(double value, std::initializer_list<const char*> units, int digits = 3) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const double size = std::abs(value);
  const int decimals =
      unit == units.begin() || size >= 99.95 ? 0 : std::max(digits - (size >= 9.995 ? 2 : 1), 0);
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

std::string format_duration(double nanoseconds) { return scaled(nanoseconds, {"ns", "us", "ms", "s"}); }

std::string format_estimate(double nanoseconds, uint64_t samples) {
  const int digits = samples < 10 ? 1 : 2;
  const double step = std::pow(10, std::floor(std::log10(std::max(nanoseconds, 1.0))) + 1 - digits);
  return "~" + scaled(std::round(nanoseconds / step) * step, {"ns", "us", "ms", "s"}, digits);
}

std::string format_range(int64_t low, int64_t high) {
  const auto unit = [](int64_t time) {
    int64_t last_digit = 1;
    while (time / last_digit >= 1000) last_digit *= 10;
    return last_digit;
  };
  const int64_t above = saturating_add(high, unit(high) - 1);
  return format_duration(static_cast<double>(low - low % unit(low))) + " to " +
         format_duration(static_cast<double>(above - above % unit(high)));
}

std::string format_bytes(double bytes) { return scaled(bytes, {"B", "kB", "MB", "GB", "TB", "PB"}); }

std::string format_flops(double flops) {
  return scaled(flops, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"});
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
  return digits;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace clprof
