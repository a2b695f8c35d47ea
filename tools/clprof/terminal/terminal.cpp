#include "terminal/terminal.hpp"

#include <sys/ioctl.h>

#include <cstdio>
#include <cstdlib>

#include "support/file.hpp"
#include "support/text.hpp"

namespace clprof::cli {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const std::string value(variable(name)); !value.empty())
      return matches_glob("*[Uu][Tt][Ff]*8*", value);
  }
  return false;
}

}  // namespace

results::Style style_of(int descriptor) {
  results::Style style{.has_unicode = locale_is_utf8()};
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0) style.width = size.ws_col;
  if (style.width == 0) style.width = std::strtoul(std::string(variable("COLUMNS")).c_str(), nullptr, 10);
  style.has_bold = isatty(descriptor) && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return style;
}

void print(std::string_view data) {
  isatty(STDOUT_FILENO) ? print_unescaped(harmless_on_terminal(data)) : print_unescaped(data);
}

void print(const results::Text& text) { print_unescaped(text.str()); }

void print_unescaped(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw_system_error("standard output", "write");
  }
}

}  // namespace clprof::cli
