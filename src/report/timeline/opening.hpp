#pragma once

#include "analysis/steps/step_table.hpp"
#include "report/timeline/census.hpp"

namespace clprof::report {

// What the timeline shows first. A long run is kept in full detail around its middle.
struct Opening {
  Time from = 0;
  Time until = 0;
  Time middle = 0;
  uint64_t step = 0;  // zero if the run has none
};

// A typical step, or else the time from the first command to the last.
Opening choose_opening(const analysis::Steps& steps, const Census& census);

}  // namespace clprof::report
