// Calls and completions that come fast have small times, which these records hold in one word. That is
// smaller than varints, and less work.
#pragma once

#include <array>
#include <concepts>
#include <cstring>

#include "log/varint.hpp"

namespace clprof::log {

// A big-endian word: the head's bits, and then fields of these widths.
template <uint8_t kHead, unsigned kHeadBits, unsigned... kWidths>
struct Packed {
  static constexpr unsigned kBits = (kHeadBits + ... + kWidths);
  static constexpr size_t kSize = kBits / 8;
  static_assert(kBits % 8 == 0 && kBits <= 64);
  using Fields = std::array<uint64_t, sizeof...(kWidths)>;

  static constexpr bool begins_with(uint8_t first) { return first >> (8 - kHeadBits) == kHead; }
  static bool holds(std::same_as<uint64_t> auto... values) {
    return ((values < uint64_t{1} << kWidths) && ...);
  }

  // There must be room for a whole word.
  static uint8_t* put(uint8_t* out, auto... values) {
    uint64_t word = kHead;
    ((word = word << kWidths | values), ...);
    word = __builtin_bswap64(word << (64 - kBits));
    std::memcpy(out, &word, sizeof word);
    return out + kSize;
  }

  static Fields read(uint8_t first, ByteReader& in) {
    uint64_t word = first;
    for (size_t i = 1; i < kSize; ++i) word = word << 8 | in.byte();
    unsigned left = kBits - kHeadBits;
    return {(word >> (left -= kWidths) & ((uint64_t{1} << kWidths) - 1))...};
  }
};

// What is added to the last call's site, the time since the last record, and the duration.
using TightCall = Packed<0b0001, 4, 0, 10, 10>;
using WideCall = Packed<0b00001, 5, 1, 14, 12>;
// Whether submit counts from the last end; and queued, submit, start and end, each from the time before it.
using TightCompletion = Packed<0b0010, 4, 1, 12, 10, 11, 10>;
using WideCompletion = Packed<0b0011, 4, 1, 16, 10, 15, 18>;

}  // namespace clprof::log
