#include "analysis/compare/measure.hpp"

#include <fmt/core.h>

#include <utility>

#include "analysis/compare/row_meter.hpp"
#include "analysis/completeness.hpp"
#include "analysis/memory/peaks.hpp"
#include "analysis/sweeps/device_sweep.hpp"
#include "support/error.hpp"

namespace clprof::analysis {
namespace {

// The ledgers of all devices, added up. A call is a stretch of time with that cause.
class CauseMeter final : public Observer {
 public:
  CauseMeter(const Calendar& calendar, const StepGrid& grid, Measures& causes)
      : calendar_(calendar), grid_(grid), causes_(causes) {}

  void interval(const Interval& interval) override {
    const Time time = calendar_.recorded(interval.from, interval.until);
    if (time == 0) return;
    Measure*& cause = known_[interval.reason.cause];
    if (!cause) {
      cause = &causes_[std::string(to_string(interval.reason.cause))];
      cause->is_on_host = !is_busy(interval.reason.cause);
    }
    cause->calls += interval.is_new;
    cause->total = saturating_add(cause->total, time);
    grid_.add_spent_at(interval.from, time, cause->steps);
  }

 private:
  const Calendar& calendar_;
  const StepGrid& grid_;
  Measures& causes_;
  std::map<Cause, Measure*> known_;
};

Measure of_steps(Amount amount, const Steps& steps) {
  Measure measure{amount};
  measure.steps = steps.steady_walls;
  measure.is_on_host = true;
  return measure;
}

Measures step_rows(const Steps& steps) {
  Measures rows;
  rows["steps after warm-up"] = of_steps({steps.count - steps.warm_up, steps.steady_wall}, steps);
  for (size_t i = 0; i < steps.warm_up; ++i) {
    ++rows["warm-up"].calls;
    rows["warm-up"].total += steps.rows[i].wall;
  }
  return rows;
}

// Shows the trace to the visitors on the way. The grid is empty if the run needs no replicates.
StepGrid measure_loop(model::Trace& trace, const Question& question, std::vector<model::Visitor*> visitors,
                      MeasuredRun& run) {
  const bool has_timestamps = trace.model().timing() != model::Timing::durations;
  if (question.by == "cause" && !has_timestamps)
    throw Error("{}: has no timestamps, so its time has no causes", run.name);
  const bool wants_causes = question.by == "cause" || (question.has_several_runs && has_timestamps);
  model::Timeline timeline(kStreamsOfSteps | (wants_causes ? DeviceSweep::kStreams : 0), model::kByGroup);
  visitors.push_back(&timeline);
  trace.read(visitors);

  const Steps steps = find_steps(trace, timeline, question.steps, Series::kMostBatches);
  StepGrid grid(question.has_several_runs ? Steps() : steps);
  if (steps.count != 0) run.step.emplace(of_steps({steps.count, steps.median}, steps)).is_median = true;
  run.are_steps_inferred = steps.inferred;
  if (question.by == "step") {
    if (steps.count == 0) throw Error("{}: no steps: {}", run.name, steps.basis);
    run.rows = step_rows(steps);
    if (!question.has_several_runs)
      run.notices.push_back(fmt::format("{}: {}, {}", run.name, counted(steps.count, "step"), steps.basis));
    if (steps.on_host_clock)
      run.notices.push_back(run.name +
                            ": the log is sampled, so steps are timed by their launches on the host");
  }
  if (!wants_causes) return grid;
  std::deque<CauseMeter> meters;
  DeviceSweep(trace, timeline).run(steps.steady, [&](const Calendar& calendar) -> Observer& {
    return meters.emplace_back(calendar, grid, run.causes);
  });
  if (question.by == "cause") run.rows = std::exchange(run.causes, {});
  return grid;
}

std::string mishaps_in(const Completeness& counts) {
  const uint64_t failed = counts.count(model::Status::failed) + counts.rejected(),
                 unfinished = counts.count(model::Status::unfinished);
  return counts.build_failures() != 0 ? counted(counts.build_failures(), "build") + " failed"
         : failed != 0                ? counted(failed, "command") + " failed"
         : unfinished != 0            ? counted(unfinished, "command") + " did not finish"
                                      : "";
}

}  // namespace

void Measure::absorb(const Measure& other) {
  calls += other.calls;
  total = saturating_add(total, other.total);
  is_estimate |= other.is_estimate;
  sampling_error = saturating_add(sampling_error, other.sampling_error);
  steps.overlay(other.steps);
  launches.append(other.launches);
}

MeasuredRun measure_run(model::Trace& trace, const std::string& name, const Question& question) {
  const model::Model& model = trace.model();
  const auto grouping = std::ranges::find(groupings(), question.by, &Grouping::name);
  const bool has_groups = grouping != groupings().end();
  RowMeter rows(model, has_groups ? *grouping : groupings().front(), !question.has_several_runs);
  Completeness completeness(trace);
  if (completeness.detail_from() != 0) {
    throw Error(
        "{}: its detail before {} was overwritten; choose a later span with --from and --until, or record "
        "with a larger --keep",
        name, format_duration(static_cast<double>(completeness.detail_from())));
  }
  MemoryPeaks memory(trace);
  MeasuredRun run{name};
  const StepGrid grid = measure_loop(trace, question, {&rows, &completeness, &memory}, run);
  if (!grid.is_empty()) rows.measure_steps(trace, grid);
  Measures own_rows = std::move(run.rows);
  rows.finish(run);
  if (!has_groups) run.rows = std::move(own_rows);

  if (model.timing() != model::Timing::durations) run.wall = {{1, trace.wall_time()}};
  for (const DeviceMemory& device : memory.result()) {
    run.peak_memory = std::max(run.peak_memory.value_or(0), device.at(device.main_level()).peak);
    if (const std::string doubt = device.doubt_of_peak(); !doubt.empty())
      run.notices.push_back(fmt::format("{}: its peak memory is the highest that is known. {}", name, doubt));
  }
  if (!model.processes.empty()) run.start = model.processes.front().start_wall_time;
  const model::Filter& filter = trace.filter();
  run.is_excerpt = filter.from != 0 || filter.until != model::kNoTime || !filter.ranks.empty();
  run.shares_cores = std::ranges::any_of(rows.devices(), &model::Device::is_processor);
  run.setup = setup_of(trace, rows.devices(), run.device.is_estimate);
  run.is_imported = std::ranges::any_of(trace.reports(), &model::InputReport::is_imported);
  run.is_complete = completeness.is_complete();
  run.flaw = !completeness.failure().empty()    ? completeness.failure()
             : !completeness.problems().empty() ? "part of this run is missing"
                                                : "";
  run.mishaps = mishaps_in(completeness);
  run.notices = joined(run.notices, completeness.notices());
  if (!run.is_complete) run.notices.push_back(name + ": " + completeness.verdict());
  return run;
}

}  // namespace clprof::analysis
