#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace clprof::report {

// Numbers that are not negative, seven bits to a byte with the lowest first. A high bit means that more
// follow.
class PackedNumbers {
 public:
  void add(std::initializer_list<int64_t> numbers) {
    for (uint64_t number : numbers) {
      for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<uint8_t>(number | 0x80));
      bytes_.push_back(static_cast<uint8_t>(number));
    }
  }

  // Without padding, which browsers do not need.
  std::string base64() const {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string digits;
    unsigned bits = 0, count = 0;
    for (const uint8_t byte : bytes_) {
      bits = bits << 8 | byte;
      for (count += 8; count >= 6; count -= 6) digits += kDigits[bits >> (count - 6) & 63];
    }
    if (count != 0) digits += kDigits[bits << (6 - count) & 63];
    return digits;
  }

 private:
  std::vector<uint8_t> bytes_;
};

}  // namespace clprof::report
