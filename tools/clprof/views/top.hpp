// One frame of `top`.
#pragma once

#include "analysis/live/snapshot.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// The tables are cut so that it has at most `height` lines, if that is possible.
std::string as_text(const analysis::Snapshot& snapshot, const Terminal& terminal, size_t height);

}  // namespace clprof::cli
