#include "terminal/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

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

Terminal::Terminal(int descriptor) : has_unicode(locale_is_utf8()) {
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  if (width == 0) width = std::strtoul(std::string(variable("COLUMNS")).c_str(), nullptr, 10);
  has_styles = isatty(descriptor) && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

void print(std::string_view text) {
  isatty(STDOUT_FILENO) ? print_styled(harmless_on_terminal(text)) : print_styled(text);
}

void print_styled(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_system_error("standard output", "write");
  }
}

}  // namespace clprof::cli
