// The variables that steer recording. The shim reads them; `clprof run` checks its flags against them.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "log/file_options.hpp"
#include "settings/legacy.hpp"

namespace clprof::settings {

// With spdlog's numbers.
enum class LogLevel : uint8_t { debug = 1, info, warn, error, off = 6 };

enum class Stacks : uint8_t { off, automatic, full };

inline constexpr std::string_view kDefaultOutput = "clprof-%h-%p.clprof";
// Set by `clprof run`, so that it can tell its own program's logs from others.
inline constexpr const char* kRunIdVariable = "CLPROF_RUN_ID";

struct Settings {
  std::string output{kDefaultOutput};
  LogLevel log_level = LogLevel::info;
  log::FileOptions file;
  bool starts_by_api = false;
  uint64_t delay = 0;
  std::optional<uint64_t> duration;
  std::string cupti;
  std::vector<LegacyRequest> legacy;
  Stacks stacks = Stacks::automatic;
  bool shapes = false;
  bool memory = true;
  bool source_text = true;
  bool redacts = true;
  uint32_t sample = 1;       // one OpenCL command in so many is timed
  uint32_t host_rate = 100;  // samples of the host's threads a second
  bool sync = false;
  std::string break_glob;
  uint64_t break_launch = 1;
};

struct Variable {
  const char* name;
  const char* flag;
  const char* value_name;  // null if the flag takes none, and sets the variable to 0
  const char* help;
  const char* expected;
  // Leaves the settings alone, and returns false, for a bad value.
  bool (*parse)(std::string_view value, Settings& settings);
};

std::span<const Variable> variables();

// CLPROF_REDACT, for the tool.
bool wants_redaction();

// GLOB[:N]. A colon that is not followed by a number is part of the glob, as in C++ names.
bool parse_breakpoint(std::string_view text, Settings& settings);

// "500M", "1.5G", "64KiB". The units are powers of 1024.
std::optional<uint64_t> parse_size(std::string_view text);
// "30s", "1.5ms", "2m", in nanoseconds. A bare number is seconds.
std::optional<uint64_t> parse_duration(std::string_view text);

}  // namespace clprof::settings
