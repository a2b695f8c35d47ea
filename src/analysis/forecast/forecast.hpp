// How long a run would take after some changes.
#pragma once

#include "analysis/forecast/changes.hpp"
#include "analysis/replay/critical_path.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/steps/steps.hpp"

namespace clprof::analysis {

// It points into the trace's model.
struct Forecast {
  // The run's wall time, or its median step.
  struct Figures {
    Time recorded = 0;
    std::optional<Time> replayed;  // with no change
    std::optional<Time> forecast, low, high;
  };

  std::unique_ptr<Places> places;
  Completeness completeness;
  std::vector<Hypothesis> changes;
  std::vector<Matched> matched;  // for each of them
  std::string no_forecast;       // why there is none; empty if there is
  Figures run;
  std::optional<Figures> step;
  std::string steps_basis;  // how the steps were found, or why none were
  std::string limited_by;   // after the changes: "62% kernels and 30% host code"
  std::string doubt;        // about a wait that the input does not explain; empty if there is none
  std::vector<Part> path;   // the critical path then, the largest part first
};

// Reads the trace once. Throws Error if a change matches nothing.
Forecast forecast(model::Trace& trace, std::vector<Hypothesis> changes, const StepHint& hint);

}  // namespace clprof::analysis
