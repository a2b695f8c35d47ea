#include "settings/output_pattern.hpp"

#include <sys/stat.h>

#include "settings/settings.hpp"

namespace clprof::settings {

std::optional<std::string> expand_pattern(std::string_view pattern, const PatternValues& values) {
  std::string path;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
      continue;
    }
    switch (++at < pattern.size() ? pattern[at] : '\0') {
      case '%': path += '%'; break;
      case 'p': path += values.pid; break;
      case 'h': path += values.host; break;
      case 'r': path += values.rank; break;
      case 'q': {
        const size_t close = pattern.find('}', at);
        if (close == std::string_view::npos || pattern[at + 1] != '{' || close == at + 2) return std::nullopt;
        if (values.variable) path += values.variable(std::string(pattern.substr(at + 2, close - at - 2)));
        at = close;
        break;
      }
      default: return std::nullopt;
    }
  }
  return path;
}

std::string file_pattern(const std::string& output, const std::string& working_folder,
                         const Environment& variable) {
  // An unset variable must not turn "%q{SCRATCH}/logs" into a folder at the root.
  const auto value_or_placeholder = [&](const std::string& name) {
    std::string value = variable(name);
    return value.empty() ? "%q" : value;
  };
  const auto as_known = [&](const std::string& pattern) {
    return expand_pattern(pattern, {"%p", "%h", "%r", value_or_placeholder}).value_or("");
  };
  std::string pattern;
  if (!as_known(output).starts_with('/') && !working_folder.empty()) {
    for (const char letter : working_folder) pattern.append(letter == '%' ? 2 : 1, letter);
    if (!pattern.ends_with('/')) pattern += '/';
  }
  pattern += output;
  const std::string known = as_known(pattern);
  if (known.ends_with('/')) return pattern.append(kDefaultOutput);
  struct stat status {};
  const bool is_folder = stat(known.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  return is_folder ? pattern.append("/").append(kDefaultOutput) : pattern;
}

std::string with_suffix(const std::string& path, std::string_view suffix) {
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.rfind('.');
  return std::string(path).insert(dot == std::string::npos || dot <= name ? path.size() : dot, suffix);
}

}  // namespace clprof::settings
