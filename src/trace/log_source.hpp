#pragma once

#include "trace/source.hpp"

namespace clprof::trace {

// A clprof log as an input. Throws Error if the file is not one that can be read.
std::unique_ptr<Source> open_log(const std::string& path);

}  // namespace clprof::trace
