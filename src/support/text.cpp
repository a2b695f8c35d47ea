#include "support/text.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <clocale>
#include <cwchar>

namespace clprof {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";
constexpr char32_t kInvalid = 0xffffffff;

// Output is UTF-8 whatever the user's locale.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

// Calls `visit(code_point, bytes)` for each character until it returns false.
void each_character(std::string_view text, auto&& visit) {
  const Utf8Locale locale;
  while (!text.empty()) {
    wchar_t wide = 0;
    std::mbstate_t state{};
    size_t size = std::mbrtowc(&wide, text.data(), text.size(), &state);
    const bool is_valid = size != 0 && size <= text.size();
    if (!is_valid) size = 1;
    if (!visit(is_valid ? static_cast<char32_t>(wide) : kInvalid, text.substr(0, size))) return;
    text.remove_prefix(size);
  }
}

bool is_control(char32_t point) {
  const bool reorders_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || reorders_text;
}

size_t width_of(char32_t point) {
  const int width = wcwidth(static_cast<wchar_t>(point));
  return width < 0 ? 1 : width;
}

}  // namespace

std::string valid_utf8(std::string_view text, char32_t highest) {
  std::string result;
  each_character(text, [&](char32_t point, std::string_view bytes) {
    result += point > highest ? kReplacement : bytes;
    return true;
  });
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  each_character(text, [&](char32_t point, std::string_view bytes) {
    if (point == '\n') {
      result += "\\n";
    } else if (is_control(point)) {
      result +=
          fmt::format(fmt::runtime(point < 0x100 ? "\\x{:02x}" : "\\u{:04x}"), static_cast<uint32_t>(point));
    } else {
      result += point > kLastCodePoint ? kReplacement : bytes;
    }
    return true;
  });
  return result;
}

std::string harmless_on_terminal(std::string_view text) {
  std::string result;
  each_character(text, [&](char32_t point, std::string_view bytes) {
    const bool ends_line = point == '\n' || text.substr(bytes.data() - text.data()).starts_with("\r\n");
    if (is_control(point) && !ends_line && point != '\t') {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(point));
    } else {
      result += point > kLastCodePoint ? kReplacement : bytes;
    }
    return true;
  });
  return result;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  each_character(text, [&](char32_t point, std::string_view) {
    width += width_of(point);
    return true;
  });
  return width;
}

std::string ellipsized(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  // A source line's number is worth more than the end of its file's name.
  const size_t colon = text.find_last_not_of("0123456789");
  const bool has_line = colon != std::string_view::npos && colon + 1 < text.size() && text[colon] == ':' &&
                        text.size() - colon + 3 <= width;
  const std::string dots = std::string("...").substr(0, width).append(has_line ? text.substr(colon) : "");
  std::string result;
  size_t used = dots.size();
  each_character(text, [&](char32_t point, std::string_view bytes) {
    used += width_of(point);
    if (used <= width) result += bytes;
    return used <= width;
  });
  return result += dots;
}

std::string ellipsized_at_start(std::string_view text, size_t width) {
  size_t left = display_width(text);
  if (left <= width) return std::string(text);
  const std::string dots = std::string("...").substr(0, width);
  std::string_view kept = text;
  each_character(text, [&](char32_t point, std::string_view bytes) {
    kept.remove_prefix(bytes.size());
    return (left -= width_of(point)) + dots.size() > width;
  });
  return dots + std::string(kept);
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  const Utf8Locale locale;
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace clprof
