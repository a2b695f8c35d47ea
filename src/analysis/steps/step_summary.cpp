#include "analysis/steps/step_summary.hpp"

namespace clprof::analysis {

std::vector<StepRow> StepSummary::rows() const {
  std::vector<StepRow> all = steps.rows;
  if (steps.launches_outside != 0) all.push_back({.launches = steps.launches_outside, .work = steps.outside});
  return all;
}

StepSummary summarize_steps(model::Trace& trace, const StepHint& hint) {
  constexpr size_t kMostRows = 20'000;
  StepSummary result{Completeness(trace)};
  model::Timeline timeline(kStreamsOfSteps | streams_of_step_parts(trace.model()), model::kByGroup);
  trace.read({&timeline, &result.completeness});
  result.steps = find_steps(trace, timeline, hint, kMostRows);
  result.parts = split_steps(trace.model(), timeline, result.steps);
  result.total = static_cast<double>(result.steps.outside.total);
  for (const StepRow& row : result.steps.rows) result.total += static_cast<double>(row.work.total);
  result.notices = result.completeness.notices();
  if (result.steps.count > kMostRows)
    result.notices.emplace_back("with this many steps, a row stands for several");
  return result;
}

}  // namespace clprof::analysis
