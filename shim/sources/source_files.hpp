// What the file system says of a Python file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "log/records.hpp"

namespace clprof::shim {

struct SourceOrigin {
  std::string package;
  log::Origin origin = log::Origin::program;
};
SourceOrigin origin_of(const std::string& path);

struct Nest {
  uint32_t loop = 0;  // the outermost one's line
  uint32_t loops = 0;
  bool is_conditional = false;
};
struct SourceLine {
  uint32_t number = 0;
  std::string text;
  Nest nest;
};
using WantedLines = std::map<uint32_t, bool>;  // whether to keep the quoted part of each
std::vector<SourceLine> lines_in(std::string_view rest, const WantedLines& wanted);
// None if the file cannot be read, or was changed after `unchanged_since`, a time since the Unix epoch.
std::vector<SourceLine> read_lines(const std::string& path, const WantedLines& wanted,
                                   uint64_t unchanged_since);

}  // namespace clprof::shim
