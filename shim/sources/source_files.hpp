// What the file system says of a Python file.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "log/records.hpp"

namespace clprof::shim {

struct SourceOrigin {
  std::string package;
  log::Origin origin = log::Origin::program;
};
SourceOrigin origin_of(const std::string& path);

struct SourceLine {
  uint32_t number = 0;
  std::string text;
  std::string blocks;  // encoded
};
using WantedLines = std::set<uint32_t>;
// The wanted lines, the headers of the loops around them, and the awaits in their functions.
std::vector<SourceLine> lines_in(std::string_view source, const WantedLines& wanted, bool is_redacted);
// Empty if the file cannot be read, or was changed after `unchanged_since`, a time since the Unix epoch.
std::string read_source(const std::string& path, uint64_t unchanged_since);

}  // namespace clprof::shim
