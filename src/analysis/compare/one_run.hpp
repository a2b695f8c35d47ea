// The noise of a change, judged from one run a side. docs/comparing.md gives the method.
#pragma once

#include "analysis/compare/measure.hpp"

namespace clprof::analysis {

// How far the new total may be from what other runs would show, in nanoseconds. None if there are too few
// durations to tell.
std::optional<double> noise_within_runs(const Measure& before, const Measure& after);

}  // namespace clprof::analysis
