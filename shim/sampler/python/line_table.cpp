#include "sampler/python/line_table.hpp"

#include <algorithm>

#include "python/layout.hpp"

namespace clprof::shim::sampler {

LineTable::LineTable(int minor, std::string_view encoded, int first_line) {
  if (minor == 9) read_3_9(encoded, first_line);
  if (minor == 10) read_3_10(encoded, first_line);
  if (minor >= 11) read_locations(encoded, first_line);
}

int LineTable::line_at(int offset) const {
  const auto after = std::ranges::upper_bound(starts_, offset, {}, &std::pair<int, int>::first);
  return after == starts_.begin() ? 0 : std::max(std::prev(after)->second, 0);
}

void LineTable::add(int64_t offset, int64_t line) {
  if (starts_.empty() || starts_.back().second != line)
    starts_.emplace_back(static_cast<int>(offset), static_cast<int>(line));
}

// Pairs of steps: to an instruction, and to its line.
void LineTable::read_3_9(std::string_view encoded, int64_t line) {
  add(0, line);
  for (size_t at = 0, offset = 0; at + 1 < encoded.size(); at += 2) {
    offset += static_cast<uint8_t>(encoded[at]);
    add(static_cast<int64_t>(offset), line += static_cast<int8_t>(encoded[at + 1]));
  }
}

// Pairs of a length and the step to its line.
void LineTable::read_3_10(std::string_view encoded, int64_t line) {
  for (size_t at = 0, offset = 0; at + 1 < encoded.size(); at += 2) {
    const auto step = static_cast<int8_t>(encoded[at + 1]);
    const bool has_line = step != INT8_MIN;
    add(static_cast<int64_t>(offset), has_line ? line += step : 0);
    offset += static_cast<uint8_t>(encoded[at]);
  }
}

// Only the first byte of an entry has its top bit set. It holds the entry's form and length.
void LineTable::read_locations(std::string_view encoded, int64_t line) {
  constexpr unsigned kOneLine = 10, kNoColumns = 13, kLong = 14, kNoLine = 15;
  const auto signed_varint_at = [&](size_t at) {
    int64_t value = 0;
    for (unsigned shift = 0; at < encoded.size() && shift < 32; shift += 6, ++at) {
      value |= int64_t{encoded[at] & 63} << shift;
      if ((encoded[at] & 64) == 0) break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
  };
  int64_t offset = 0;
  for (size_t at = 0; at < encoded.size(); ++at) {
    const auto first = static_cast<uint8_t>(encoded[at]);
    if (first < 0x80) continue;
    const unsigned form = first >> 3 & 15;
    if (form >= kOneLine && form < kNoColumns) line += form - kOneLine;
    if (form == kNoColumns || form == kLong) line += signed_varint_at(at + 1);
    add(offset, form == kNoLine ? 0 : line);
    offset += int64_t{(first & 7) + 1} * kInstructionSize;
  }
}

}  // namespace clprof::shim::sampler
