#pragma once

#include <fmt/compile.h>

#include <array>
#include <bit>
#include <cstring>

namespace clprof::exports {

// Writes whole numbers eight digits at a time. Times that follow each other share the digits above those, so
// it keeps them.
class DecimalWriter {
 public:
  // It may touch this many bytes, whatever the number's length.
  static constexpr size_t kRoom = 24;

  char* put(char* out, uint64_t number) {
    if (number < 10) {
      *out = static_cast<char>('0' + number);
      return out + 1;
    }
    if (number < kEightDigits) {
      const uint64_t digits = eight_digits(number);
      const unsigned zeros = std::countr_zero(digits) / 8U;
      return put_digits(out, digits >> 8 * zeros) - zeros;
    }
    if (number - base_ >= kEightDigits || number < base_) rebase(number);
    std::memcpy(out, high_.data(), high_.size());
    return put_digits(out + high_size_, eight_digits(number - base_));
  }

 private:
  static constexpr uint64_t kEightDigits = 100'000'000;

  // One in each byte, the first lowest. Each step divides all of its lanes by one multiplication.
  static uint64_t eight_digits(uint64_t number) {
    const uint64_t upper = static_cast<uint32_t>(number) / 10'000;
    const uint64_t fours = upper | (number - upper * 10'000) << 32;
    const uint64_t hundreds = fours * 10'486 >> 20 & 0x0000007f'0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f'000f000f;
    return tens | (twos - tens * 10) << 8;
  }

  static char* put_digits(char* out, uint64_t digits) {
    digits |= 0x30303030'30303030;
    std::memcpy(out, &digits, sizeof digits);
    return out + sizeof digits;
  }

  [[gnu::noinline]] void rebase(uint64_t number) {
    base_ = number - number % kEightDigits;
    high_size_ = fmt::format_to(high_.data(), FMT_COMPILE("{}"), number / kEightDigits) - high_.data();
  }

  uint64_t base_ = 0;
  std::array<char, 16> high_{};
  size_t high_size_ = 0;
};

}  // namespace clprof::exports
