// Names come from the user's program, and may hold any bytes.
#pragma once

#include <string>

namespace clprof {

inline constexpr char32_t kLastCodePoint = 0x10ffff;

// NUL, bytes that are not UTF-8, and characters above `highest` become U+FFFD.
std::string valid_utf8(std::string_view text, char32_t highest = kLastCodePoint);
// Also writes control characters as escapes, so that a terminal shows them instead of obeying them.
std::string printable(std::string_view text);
// For a whole file that goes to a terminal: it keeps line ends and tabs. The escapes are those of JSON.
std::string harmless_on_terminal(std::string_view text);

// These take printable text, and count terminal columns.
size_t display_width(std::string_view text);
std::string ellipsized(std::string_view text, size_t width);
std::string ellipsized_at_start(std::string_view text, size_t width);

bool matches_glob(const std::string& pattern, const std::string& text);

}  // namespace clprof
