#pragma once

#include <filesystem>

#include "input/discovery.hpp"
#include "support/error.hpp"

namespace clprof::input {

// Throws Error if writing `output` would destroy an input or a log.
inline void protect_recordings(const std::string& output, const std::vector<std::string>& inputs) {
  if (output == "-") return;
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, output, ignored)) {
      throw Error("{}: is an input, and is not overwritten; choose another name", output);
    }
  }
  if (std::error_code ignored; std::filesystem::is_regular_file(output, ignored) && is_log(output)) {
    throw Error("{}: is a clprof log, and is not overwritten; choose another name", output);
  }
}

}  // namespace clprof::input
