#pragma once

#include <string>

namespace clprof::cli {

// What the reader of a descriptor can display.
struct Terminal {
  explicit Terminal(int descriptor);

  std::string bold(const std::string& text) const { return has_styles ? "\033[1m" + text + "\033[m" : text; }

  size_t width = 0;  // zero if there is no limit
  bool has_styles = false;
  bool has_unicode = false;
};

// Throws Error if stdout cannot take it.
// On a terminal, control codes are escaped.
void print(std::string_view text);
// For text whose names are already printable, and whose other codes are ours.
void print_styled(std::string_view text);
// Either, by the value of --format.
inline void print_as(std::string_view format, std::string_view text) {
  format == "text" ? print_styled(text) : print(text);
}

}  // namespace clprof::cli
