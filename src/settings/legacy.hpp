// The variables and the config file of NVIDIA's old command-line profiler.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/records.hpp"

namespace clprof::settings {

inline constexpr size_t kMaxLegacyConfig = 8 * 1024;

struct LegacyRequest {
  log::Api api = log::Api::opencl;
  bool csv = false;
  std::string path;     // with %d and %p; empty for the default
  std::string config;   // its text
  std::string problem;  // why the config could not be read
};

// Null unless COMPUTE_PROFILE, or its relative for this API, is on. For each variable, the API's own name
// wins.
std::optional<LegacyRequest> legacy_request(log::Api api);

// Empty, with `problem` set, if it cannot be used.
std::string read_legacy_config(const std::string& path, std::string& problem);

struct LegacyConfig {
  std::vector<std::string> columns;  // the options that add columns, in lower case
  std::vector<std::string> ignored;  // counters and unknown options, as written
  std::optional<bool> csv;
  bool enable_on_start = true;

  bool has(std::string_view option) const;
};
LegacyConfig parse_legacy_config(std::string_view text);

}  // namespace clprof::settings
