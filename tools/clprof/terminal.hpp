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

// One line on stderr, made safe to display.
void notice(std::string_view message);
// Throws Error if stdout cannot take it.
void print(std::string_view text);

}  // namespace clprof::cli
