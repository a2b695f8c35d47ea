// The noise of a change with one run a side, where the steps are the replicates. docs/comparing.md gives the
// method.
#pragma once

#include "analysis/compare/measure.hpp"

namespace clprof::analysis {

// In nanoseconds of the total.
struct WithinRuns {
  double noise = 0;         // half the width of the 95% confidence interval
  double least_change = 0;  // that is proof
};

// None if a side has too few replicates. No change within `limit` percent is proved, since one run cannot
// show how far the next would be from it. With `shares_cores`, the device is the host's processor.
std::optional<WithinRuns> compare_within_runs(const Measure& before, const Measure& after, double limit,
                                              bool shares_cores);

}  // namespace clprof::analysis
