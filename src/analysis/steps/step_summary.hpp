// Device and wall time, step by step.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/steps/step_parts.hpp"
#include "analysis/steps/steps.hpp"

namespace clprof::analysis {

struct StepSummary {
  Completeness completeness;
  Steps steps;
  StepParts parts;
  Notices notices;

  // The steps' rows, and then one with no number for the commands outside them, so that the totals add up.
  std::vector<StepRow> rows() const;
  double percent(const StepRow& row) const {
    return total > 0 ? 100 * static_cast<double>(row.work.total) / total : 0;
  }

  double total = 0;  // of all rows' device time
};

// Reads the trace once.
StepSummary summarize_steps(model::Trace& trace, const StepHint& hint);

}  // namespace clprof::analysis
