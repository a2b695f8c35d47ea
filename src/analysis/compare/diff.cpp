#include "analysis/compare/diff.hpp"

#include "analysis/completeness.hpp"
#include "support/error.hpp"

namespace clprof::analysis {
namespace {

// What is measured of any run, whatever its rows are.
class Whole final : public model::Visitor {
 public:
  explicit Whole(const model::Trace& trace) : trace_(trace), completeness_(trace) {}

  void command(const model::Command& command) override {
    completeness_.command(command);
    if (command.status == model::Status::ok) last_end_ = std::max(last_end_, command.end());
  }
  void host_call(const model::HostCall& call) override { completeness_.host_call(call); }

  MeasuredRun completed(MeasuredRun run) const {
    run.wall = trace_.wall_time(last_end_);
    run.is_complete = completeness_.is_complete();
    run.lacks_commands = !completeness_.problems().empty();
    run.notices = joined(run.notices, completeness_.notices());
    if (!run.is_complete) run.notices.push_back(run.name + ": " + completeness_.verdict());
    return run;
  }

 private:
  const model::Trace& trace_;
  Completeness completeness_;
  Time last_end_ = 0;
};

// A run that crashed early, or recorded nothing, would pass any limit.
std::string refusal_of(const MeasuredRun& run) {
  if (run.measures.whole.calls == 0) return run.name + ": no timed commands to compare";
  return run.lacks_commands ? run.name + ": part of this run is missing, so --fail-over cannot judge it" : "";
}

}  // namespace

MeasuredRun measure_run(model::Trace& trace, const std::string& name, const Grouping& grouping) {
  Whole whole(trace);
  GroupTotals groups(trace.model(), grouping);
  NoiseMeter noise(trace.model(), grouping);
  trace.read({&groups, &noise, &whole});
  return whole.completed(
      {name, grouping.name, measure_groups(trace.model(), grouping, groups.rows(), noise.result())});
}

MeasuredRun measure_run(model::Trace& trace, const std::string& name, const StepHint& hint) {
  Whole whole(trace);
  StepFinder finder(trace, hint);
  trace.read({&finder, &whole});
  const Steps steps = finder.result(1);
  if (steps.count == 0) throw Error("{}: no steps: {}", name, steps.basis);
  MeasuredRun run{name, "step", measure_steps(steps)};
  run.notices.push_back(fmt::format("{}: {}, {}", name, counted(steps.count, "step"), steps.basis));
  if (steps.on_host_clock)
    run.notices.push_back(name + ": the log is sampled, so steps are timed by their launches on the host");
  return whole.completed(std::move(run));
}

Diff diff(const MeasuredRun& before, const MeasuredRun& after, std::optional<double> limit) {
  Diff result{before.by, compare(before.measures, after.measures), before.wall, after.wall,
              before.is_complete && after.is_complete};
  if (!limit) return result;
  for (const Change* row : result.comparison.regressions(*limit)) result.regressions.push_back(*row);
  result.refusal = refusal_of(before);
  if (result.refusal.empty()) result.refusal = refusal_of(after);
  return result;
}

}  // namespace clprof::analysis
