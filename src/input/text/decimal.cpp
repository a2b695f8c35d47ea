#include "input/text/decimal.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace clprof::input {

std::optional<int64_t> scaled_decimal(std::string_view text, int places) {
  constexpr __int128 kFull = __int128{1} << 100;
  const bool is_negative = text.starts_with('-');
  int64_t power = places;
  size_t at = is_negative;
  // Most numbers are whole, and 18 digits need no wide arithmetic.
  uint64_t leading = 0;
  for (const size_t end = std::min<size_t>(text.size(), 18); at < end && text[at] >= '0' && text[at] <= '9';
       ++at)
    leading = leading * 10 + (text[at] - '0');
  __int128 value = leading;
  bool has_digit = at > size_t{is_negative}, has_point = false;
  for (; at < text.size() && text[at] != 'e' && text[at] != 'E'; ++at) {
    // Profilers write no thousands separators, so a comma is a spreadsheet's decimal one.
    if ((text[at] == '.' || text[at] == ',') && !std::exchange(has_point, true)) continue;
    if (text[at] < '0' || text[at] > '9') return std::nullopt;
    has_digit = true;
    power += (value >= kFull) - has_point;
    if (value < kFull) value = value * 10 + (text[at] - '0');
  }
  if (!has_digit) return std::nullopt;
  if (at < text.size()) {
    int16_t exponent = 0;
    const auto [end, error] =
        std::from_chars(text.begin() + at + 1 + text.substr(at + 1).starts_with('+'), text.end(), exponent);
    if (error != std::errc() || end != text.end()) return std::nullopt;
    power += exponent;
  }
  for (; power > 0 && value != 0 && value < kFull; --power) value *= 10;
  for (; power < 0 && value != 0; ++power) value = (value + (power == -1 ? 5 : 0)) / 10;
  if (value > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(is_negative ? -value : value);
}

}  // namespace clprof::input
