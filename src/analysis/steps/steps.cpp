#include "analysis/steps/steps.hpp"

#include <fmt/core.h>

#include "analysis/steps/passes.hpp"
#include "analysis/steps/period_cutter.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

using model::Kind;
using model::kNoTime;
using model::Site;

std::string launches(uint64_t count) { return format_count(count) + (count == 1 ? " launch" : " launches"); }

class StepFinder {
 public:
  StepFinder(const model::Trace& trace, model::Timeline& timeline, StepHint hint);

  Steps result(size_t most_rows);

 private:
  struct ProcessTally {
    uint64_t commands = 0;
    bool is_sampled = false;
  };

  bool is_wait_on_line(const Site& site) {
    return site.kind == Kind::sync && !hint_.line.empty() && passes_.is_on_line(site);
  }
  bool matches_hint(const Site& site);
  const model::Process* main_process();
  void play(const model::Process& process, StepTable& table, const std::function<void(const Launch&)>& visit);
  // Each returns how it found the steps, or why it found none.
  std::string cut_at_ranges(const model::Process& process, StepTable& table);
  std::string cut_at_launches(const model::Process& process, StepTable& table);
  std::string cut_by_period(const model::Process& process, StepTable& table);

  const model::Trace& trace_;
  model::Timeline& timeline_;
  StepHint hint_;
  Passes passes_;
  model::PerIndex<bool> matches_;
  model::PerIndex<ProcessTally> processes_;
};

StepFinder::StepFinder(const model::Trace& trace, model::Timeline& timeline, StepHint hint)
    : trace_(trace), timeline_(timeline), hint_(std::move(hint)), passes_(hint_.line) {
  for (const model::Process& process : trace.model().processes) {
    if (hint_.is_empty() && trace.filter().keeps(process)) hint_.range = process.step_ranges;
  }
  for (const Site& site : trace.model().sites) {
    const model::Timeline::Tally tally = timeline.tally_of(site);
    ProcessTally& process = processes_.get(*site.process);
    process.commands += tally.commands;
    process.is_sampled |= site.sampled && tally.commands != 0;
    if (const uint64_t count = is_wait_on_line(site) ? tally.returned_calls : tally.commands;
        count != 0 && !hint_.line.empty())
      passes_.count(site, count);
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

// Shows the process's launches in order, and among them the ranges and waits that the hint names.
void StepFinder::play(const model::Process& process, StepTable& table,
                      const std::function<void(const Launch&)>& visit) {
  const bool is_sampled = processes_.get(process).is_sampled;
  const auto take_launch = [&](Launch launch) {
    if (launch.site->process != &process) return;
    if (is_sampled) launch.end = launch.called;
    visit(launch);
  };
  const auto take_call = [&](const model::HostCall& call) {
    const Site& site = *call.site;
    if (site.process != &process || call.end == kNoTime) return;
    const Launch launch{.site = &site, .called = call.start, .end = call.end};
    if (site.kind == Kind::build) table.add_build(launch);
    if (site.kind == Kind::range && matches_hint(site)) visit(launch);
    if (is_wait_on_line(site)) take_launch(launch);
  };
  timeline_.play<kStreamsOfSteps>("Finding steps", model::Overloaded{take_launch, take_call});
}

std::string StepFinder::cut_at_ranges(const model::Process& process, StepTable& table) {
  Time open_until = -1;
  play(process, table, [&](const Launch& launch) {
    if (launch.site->kind != Kind::range) {
      if (launch.called > open_until) table.suspend();
      table.add(launch);
    } else if (launch.called >= open_until) {
      table.begin(launch.called);
      table.extend(open_until = launch.end);
    }
  });
  return fmt::format(fmt::runtime(table.has_begun() ? "one for each range '{}'" : "no range matches '{}'"),
                     hint_.range);
}

std::string StepFinder::cut_at_launches(const model::Process& process, StepTable& table) {
  const bool is_by_line = hint_.kernel.empty();
  if (is_by_line) passes_.choose_marker(process);
  bool begins = false;
  uint64_t last_length = 0;
  play(process, table, [&](const Launch& launch) {
    begins |= is_by_line ? passes_.begins_pass(*launch.site) : matches_hint(*launch.site);
    if (launch.site->kind == Kind::sync) return;
    if (std::exchange(begins, false)) {
      table.resume();
      last_length = table.launches_in_step();
      table.begin_at(launch);
    }
    // If this step is the last, what exceeds the length of the one before comes after the loop.
    const bool is_in_pass = is_by_line && passes_.is_on_line(*launch.site);
    if (!is_in_pass && last_length != 0 && table.launches_in_step() >= last_length) table.suspend();
    table.add(launch);
  });
  if (!table.has_begun()) {
    return is_by_line ? fmt::format("nothing was launched from {}", hint_.line)
                      : fmt::format("no kernel matches '{}'", hint_.kernel);
  }
  return is_by_line ? fmt::format("one for each pass through {}", hint_.line)
                    : fmt::format("one for each launch of '{}'", hint_.kernel);
}

std::string StepFinder::cut_by_period(const model::Process& process, StepTable& table) {
  PeriodCutter cutter(table);
  play(process, table, [&](const Launch& launch) { cutter.add(launch); });
  const bool ran_to_its_end = std::ranges::any_of(trace_.reports(), [&](const model::InputReport* report) {
    return report->process == &process && report->ended && report->dropped == 0;
  });
  const size_t length = cutter.finish(ran_to_its_end && trace_.filter().until == kNoTime);
  if (length != 0)
    return fmt::format("inferred from a period of {}{}", launches(length),
                       cutter.has_extras() ? ", and more in some" : "");
  return processes_.get(process).commands <= PeriodCutter::kLaunchesSearched
             ? "the launches do not repeat"
             : fmt::format("the first {} do not repeat", launches(PeriodCutter::kLaunchesSearched));
}

Steps StepFinder::result(size_t most_rows) {
  const model::Process* const process = main_process();
  if (!process) return {.basis = "there are no commands"};
  if (process->timing == model::Timing::durations) return {.basis = "the log has no timestamps"};
  const bool is_inferred = hint_.is_empty();
  StepTable table;
  std::string basis = is_inferred           ? cut_by_period(*process, table)
                      : hint_.range.empty() ? cut_at_launches(*process, table)
                                            : cut_at_ranges(*process, table);
  const auto& all = trace_.model().processes;
  if (std::ranges::count_if(all, [&](const auto& each) { return processes_.get(each).commands != 0; }) > 1) {
    basis += process->rank ? fmt::format(", in rank {}", *process->rank)
                           : fmt::format(", in pid {}", process->pid);
  }
  Steps steps = table.finish(most_rows);
  steps.basis = std::move(basis);
  steps.inferred = is_inferred && steps.count != 0;
  steps.on_host_clock = processes_.get(*process).is_sampled;
  return steps;
}

}  // namespace

Steps find_steps(const model::Trace& trace, model::Timeline& timeline, StepHint hint, size_t most_rows) {
  return StepFinder(trace, timeline, std::move(hint)).result(most_rows);
}

}  // namespace clprof::analysis
