#include "analysis/tree/time_tree.hpp"

#include "analysis/host/stack_times.hpp"

namespace clprof::analysis {

TimeTree time_tree(const model::Model& model, model::Timeline& timeline, SiteTimes& sites, const Steps& steps,
                   const Completeness& counts, const TreeOptions& options) {
  CallTree tree(*steps.contexts, steps.loops, options.has_text);
  for (const auto& [index, total] : sites.totals()) {
    const auto time = static_cast<Time>(std::min<uint64_t>(total.nanoseconds, INT64_MAX));
    tree.add(total.site->stack, *total.site->process, {time}, TreeRow::Kind::command,
             total.site->brief_name());
  }
  TimeTree result{.is_device_estimated = sites.is_estimate(),
                  .knows_idle = counts.sampled_out() == 0 && counts.count(model::Status::invalid) == 0};
  const StackTimes host(model, timeline);
  for (const StackTime& time : host.all()) {
    const model::HostStack& stack = *time.stack;
    tree.add(stack.innermost, *stack.process, {0, time.total(), result.knows_idle ? time.idle : 0},
             TreeRow::Kind::state, stack.innermost ? "" : std::string(time.name()));
    result.has_host = true;
    result.sample_period = std::max(result.sample_period, stack.process->sample_period);
  }
  const Amounts& total = tree.total();
  result.rows = tree.rows({total[0], total[1], total[1]}, options.least_share, options.most_rows);
  return result;
}

TreeSummary summarize_tree(model::Trace& trace, const StepHint& hint, const TreeOptions& options) {
  TreeSummary result{Completeness(trace)};
  model::Timeline timeline(kStreamsOfSteps | StackTimes::streams_for(trace.model()), model::kByGroup);
  SiteTimes sites;
  trace.read({&timeline, &sites, &result.completeness});
  result.steps = find_steps(trace, timeline, hint, 1);
  result.tree = time_tree(trace.model(), timeline, sites, result.steps, result.completeness, options);
  result.notices = result.completeness.notices();
  if (!result.tree.has_host)
    result.notices.emplace_back("the host was not sampled, so only the device has times");
  return result;
}

}  // namespace clprof::analysis
