#include "analysis/steps/steps.hpp"

#include <fmt/core.h>

#include "analysis/steps/loop_cutter.hpp"
#include "support/text.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

using model::Kind;
using model::kNoTime;
using model::Site;

class StepFinder {
 public:
  StepFinder(const model::Trace& trace, model::Timeline& timeline, StepHint hint);

  Steps result(size_t most_rows);

 private:
  struct ProcessTally {
    uint64_t commands = 0;
    bool is_sampled = false;
  };

  bool matches_hint(const Site& site);
  const model::Process* main_process();
  void play(const model::Process& process, const auto& visit);
  void cut_at_range(const Launch& launch);
  void cut_at_kernel(const Launch& launch);
  bool ran_to_its_end(const model::Process& process) const;

  const model::Trace& trace_;
  model::Timeline& timeline_;
  StepHint hint_;
  StepTable table_;
  Time range_end_ = -1;
  model::PerIndex<bool> matches_;
  model::PerIndex<ProcessTally> processes_;
};

StepFinder::StepFinder(const model::Trace& trace, model::Timeline& timeline, StepHint hint)
    : trace_(trace), timeline_(timeline), hint_(std::move(hint)) {
  for (const model::Process& process : trace.model().processes) {
    if (hint_.is_empty() && trace.filter().keeps(process)) hint_.range = process.step_ranges;
  }
  for (const Site& site : trace.model().sites) {
    const model::Timeline::Tally tally = timeline.tally_of(site);
    ProcessTally& process = processes_.get(*site.process);
    process.commands += tally.commands;
    process.is_sampled |= site.sampled && tally.commands != 0;
  }
}

bool StepFinder::matches_hint(const Site& site) {
  return matches_.get(site, [&] {
    if (site.kind == Kind::range) return !hint_.range.empty() && matches_glob(hint_.range, *site.name);
    return matches_glob(hint_.kernel, *site.name) ||
           matches_glob(hint_.kernel, symbols::shorten(*site.name)) || hint_.kernel == site.brief_name();
  });
}

const model::Process* StepFinder::main_process() {
  const auto weight = [&](const model::Process& process) {
    return std::pair(processes_.get(process).commands, ~process.rank.value_or(0));
  };
  const auto& all = trace_.model().processes;
  const auto most = std::ranges::max_element(all, {}, weight);
  return most != all.end() && processes_.get(*most).commands != 0 ? &*most : nullptr;
}

// Shows the process's launches in order, and among them its waits, builds and ranges.
void StepFinder::play(const model::Process& process, const auto& visit) {
  const bool is_sampled = processes_.get(process).is_sampled;
  const auto take_launch = [&](Launch launch) {
    if (launch.site->process != &process) return;
    if (is_sampled) launch.end = launch.called;
    visit(launch);
  };
  const auto take_call = [&](const model::HostCall& call) {
    const Site& site = *call.site;
    if (site.process == &process && call.end != kNoTime &&
        (site.kind == Kind::sync || site.kind == Kind::build || site.kind == Kind::range))
      visit(Launch{.site = &site, .called = call.start, .end = call.end, .thread = call.thread});
  };
  timeline_.play<kStreamsOfSteps>("Finding steps", model::Overloaded{take_launch, take_call});
}

void StepFinder::cut_at_range(const Launch& launch) {
  if (log::is_command(launch.site->kind)) {
    if (launch.called > range_end_) table_.suspend();
    table_.add(launch);
  } else if (launch.site->kind == Kind::range && launch.called >= range_end_ && matches_hint(*launch.site)) {
    table_.begin(launch.called);
    table_.extend(range_end_ = launch.end);
  }
}

void StepFinder::cut_at_kernel(const Launch& launch) {
  if (launch.site->kind == Kind::build) table_.add_build(launch);
  if (!log::is_command(launch.site->kind)) return;
  if (matches_hint(*launch.site)) {
    table_.resume();
    table_.begin_at(launch);
  }
  table_.suspend_past_usual_length();
  table_.add(launch);
}

bool StepFinder::ran_to_its_end(const model::Process& process) const {
  return trace_.filter().until == kNoTime &&
         std::ranges::any_of(trace_.reports(), [&](const model::InputReport* report) {
           return report->process == &process && report->ended && report->dropped == 0;
         });
}

Steps StepFinder::result(size_t most_rows) {
  const auto contexts = std::make_shared<ContextTree>();
  const model::Process* const process = main_process();
  if (!process) return {.basis = "there are no commands", .contexts = contexts};
  if (process->timing == model::Timing::durations)
    return {.basis = "the log has no timestamps", .contexts = contexts};

  const bool is_by_range = !hint_.range.empty(), is_by_kernel = !hint_.kernel.empty();
  LoopCutter cutter(is_by_range || is_by_kernel ? nullptr : &table_, hint_.line);
  LoopReader reader(*contexts, cutter, !hint_.line.empty());
  play(*process, [&](const Launch& launch) {
    if (is_by_range) cut_at_range(launch);
    if (is_by_kernel) cut_at_kernel(launch);
    reader.add(launch);
  });
  reader.finish(ran_to_its_end(*process));
  const bool has_begun = table_.has_begun();
  std::string basis =
      is_by_range ? fmt::format("{} '{}'", has_begun ? "one for each range" : "no range matches", hint_.range)
      : is_by_kernel
          ? fmt::format("{} '{}'", has_begun ? "one for each launch of" : "no kernel matches", hint_.kernel)
          : cutter.close(ran_to_its_end(*process));
  const auto& all = trace_.model().processes;
  if (std::ranges::count_if(all, [&](const auto& each) { return processes_.get(each).commands != 0; }) > 1) {
    basis += process->rank ? fmt::format(", in rank {}", *process->rank)
                           : fmt::format(", in pid {}", process->pid);
  }
  Steps steps = table_.finish(most_rows);
  cutter.describe(steps);
  steps.process = process;
  steps.contexts = contexts;
  steps.basis = std::move(basis);
  steps.inferred = hint_.is_empty() && steps.count != 0;
  // What the program itself marks as a step is never start-up, however slow it is.
  if (is_by_range && steps.count != 0) steps.steady.from = steps.rows.front().start;
  steps.on_host_clock = processes_.get(*process).is_sampled;
  return steps;
}

}  // namespace

Steps find_steps(const model::Trace& trace, model::Timeline& timeline, StepHint hint, size_t most_rows) {
  return StepFinder(trace, timeline, std::move(hint)).result(most_rows);
}

}  // namespace clprof::analysis
