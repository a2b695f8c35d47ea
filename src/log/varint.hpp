#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace clprof::log {

inline constexpr size_t kMaxVarint = 10;

// Deltas wrap, so any two 64-bit values have one.
constexpr uint64_t zigzag(uint64_t value, uint64_t base) {
  const uint64_t delta = value - base;
  return delta << 1 ^ (0 - (delta >> 63));
}
constexpr uint64_t unzigzag(uint64_t coded, uint64_t base) { return base + (coded >> 1 ^ (0 - (coded & 1))); }

inline uint8_t* put_two_byte_varint(uint8_t* out, uint64_t value) {
  const auto both = static_cast<uint16_t>(value + (value & ~uint64_t{0x7f}) + 0x80);
  std::memcpy(out, &both, sizeof both);
  return out + sizeof both;
}

inline uint8_t* put_varint(uint8_t* out, uint64_t value) {
  // Most values are differences of times that take two bytes.
  if (value - 0x80 < 0x4000 - 0x80) [[likely]] {
    return put_two_byte_varint(out, value);
  }
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<uint8_t>(value | 0x80);
  *out++ = static_cast<uint8_t>(value);
  return out;
}

// For values that often take one byte.
inline uint8_t* put_small_varint(uint8_t* out, uint64_t value) {
  if (value >= 0x80) return put_varint(out, value);
  *out = static_cast<uint8_t>(value);
  return out + 1;
}

// Whether `value` is after `base` by a delta of two bytes.
constexpr bool is_shortly_after(uint64_t value, uint64_t base) { return value - base - 0x40 < 0x2000 - 0x40; }

inline uint8_t* put_delta(uint8_t* out, uint64_t value, uint64_t base) {
  if (is_shortly_after(value, base)) [[likely]] {
    return put_two_byte_varint(out, (value - base) * 2);
  }
  return put_varint(out, zigzag(value, base));
}

// For tables of ids that follow each other, or of aligned addresses.
struct MixedHash {
  size_t operator()(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 32; }
};

// Reads untrusted bytes. Past the end it returns zeros and remembers, so callers check once per record.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  bool empty() const { return at_ == end_; }
  bool failed() const { return failed_; }

  uint8_t byte() { return empty() ? fail() : static_cast<uint8_t>(*at_++); }

  // Lengths vary at random, so those of up to four bytes are read without a branch on them.
  uint64_t varint() {
    uint32_t word = UINT32_MAX;
    if (end_ - at_ >= 4) [[likely]]
      std::memcpy(&word, at_, sizeof word);
    const uint32_t last_bytes = ~word & 0x80808080;
    if (last_bytes == 0) [[unlikely]]
      return long_varint();
    at_ += std::countr_zero(last_bytes) / 8U + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
    return (word & 0x3fff) | (word >> 16) << 14;
  }

  uint64_t delta(uint64_t base) { return unzigzag(varint(), base); }

  std::string_view sized_bytes() {
    uint64_t size = varint();
    if (size > static_cast<uint64_t>(end_ - at_)) size = fail();
    at_ += size;
    return {at_ - size, size};
  }

  uint8_t fail() {
    failed_ = true;
    at_ = end_;
    return 0;
  }

 private:
  [[gnu::noinline]] uint64_t long_varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !empty(); shift += 7) {
      const auto next = static_cast<uint8_t>(*at_++);
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
    return fail();
  }

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool failed_ = false;
};

}  // namespace clprof::log
