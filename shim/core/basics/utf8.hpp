#pragma once

#include <cstdint>
#include <string>

namespace clprof::shim {

// By hand, because the host's locale must not matter.
inline void append_utf8(std::string& text, uint32_t point) {
  const bool is_escaped_byte =
      point >= 0xdc80 && point <= 0xdcff;  // how Python holds a path that is not UTF-8
  if (point < 0x80 || is_escaped_byte) return text.push_back(static_cast<char>(point));
  const unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80 >> following | point >> 6 * following);
  for (unsigned i = following; i-- > 0;) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

}  // namespace clprof::shim
