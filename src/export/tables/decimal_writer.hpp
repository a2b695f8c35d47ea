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
    if (number < kFourDigits) return put_trimmed(out, uint64_t{kFours[number]} << 32);
    if (number < kEightDigits) return put_trimmed(out, eight_digits(number));
    if (number - base_ >= kEightDigits || number < base_) rebase(number);
    std::memcpy(out, high_.data(), high_.size());
    return put_digits(out + high_size_, eight_digits(number - base_));
  }

 private:
  static constexpr uint32_t kFourDigits = 10'000, kEightDigits = kFourDigits * kFourDigits;

  // A digit's value in each byte, the first lowest.
  static constexpr auto kFours = [] {
    std::array<uint32_t, kFourDigits> all{};
    for (uint32_t n = 0; n < kFourDigits; ++n)
      all[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
    return all;
  }();

  static uint64_t eight_digits(uint32_t number) {
    return kFours[number / kFourDigits] | uint64_t{kFours[number % kFourDigits]} << 32;
  }

  static char* put_trimmed(char* out, uint64_t digits) {
    const unsigned zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8U;
    return put_digits(out, digits >> 8 * zeros) - zeros;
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
