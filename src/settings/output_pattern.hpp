#pragma once

#include <functional>
#include <optional>
#include <string>

namespace clprof::settings {

using Environment = std::function<std::string(const std::string& name)>;

struct PatternValues {
  std::string pid;
  std::string host;
  std::string rank;
  Environment variable;
};

// Null if the pattern has an unknown or unfinished placeholder.
std::optional<std::string> expand_pattern(std::string_view pattern, const PatternValues& values);

// The pattern of the log's absolute path, for a CLPROF_OUTPUT that may be relative or name a folder.
std::string file_pattern(const std::string& output, const std::string& working_folder,
                         const Environment& variable);

// The name to try when `path` is taken: run.clprof, then run.1.clprof, run.2.clprof.
std::string with_suffix(const std::string& path, std::string_view suffix);

}  // namespace clprof::settings
