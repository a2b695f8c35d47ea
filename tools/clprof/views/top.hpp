// One frame of `top`.
#pragma once

#include "analysis/live/snapshot.hpp"
#include "json.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// The tables are cut so that it has at most `height` lines, if that is possible.
std::string activity_as_text(const trace::LiveRun& run, const analysis::ActivitySnapshot& activity,
                             const Terminal& terminal, size_t height);
Json activity_as_json(const trace::LiveRun& run, const analysis::ActivitySnapshot& activity);

}  // namespace clprof::cli
