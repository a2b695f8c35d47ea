// Two whole runs, side by side.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "support/notice.hpp"

namespace clprof::analysis {

// One side of a comparison. It needs its trace no longer.
struct MeasuredRun {
  std::string name;
  std::string by;
  Measures measures;
  Time wall = 0;
  bool is_complete = true;
  bool lacks_commands = false;
  Notices notices;
};

// These read the trace once. The second throws Error if there are no steps.
MeasuredRun measure_run(model::Trace& trace, const std::string& name, const Grouping& grouping);
MeasuredRun measure_run(model::Trace& trace, const std::string& name, const StepHint& hint);

struct Diff {
  std::string by;
  Comparison comparison;
  Time old_wall = 0;
  Time new_wall = 0;
  bool is_complete = true;
  // With a limit: what is over it, and why the runs cannot be held to one, if so.
  std::vector<Change> regressions;
  std::string refusal;
};

// `limit` is a percentage.
Diff diff(const MeasuredRun& before, const MeasuredRun& after, std::optional<double> limit);

}  // namespace clprof::analysis
