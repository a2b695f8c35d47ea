#pragma once

#include "model/trace.hpp"

namespace clprof::input {

// Opens files of any formats as one run. One that cannot be read is named in the trace's `unreadable()`.
// Throws Error if none can be.
model::Trace open_trace(const std::vector<std::string>& paths, model::Filter filter = {},
                        std::vector<std::string> skipped_packages = {});

}  // namespace clprof::input
