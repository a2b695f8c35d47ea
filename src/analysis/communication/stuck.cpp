#include "analysis/communication/stuck.hpp"

#include <fmt/core.h>

#include "analysis/host/last_seen.hpp"

namespace clprof::analysis {

void StuckFinder::command(const model::Command& command) {
  if (const std::optional<uint32_t>& rank = command.site->process->rank) kernels_.add(command, *rank);
}

void StuckFinder::host_call(const model::HostCall& call) {
  if (!call.site->process->rank || model::is_annotation(call.site->kind) ||
      call.site->kind == model::Kind::profiler)
    return;
  Calls& calls = calls_.get(*call.site->process);
  model::HostCall& kept = call.end == model::kNoTime ? calls.open : calls.latest;
  if (call.start >= kept.start) kept = call;
}

void StuckFinder::collective(const model::Collective& collective) {
  const std::optional<uint32_t>& rank = collective.site->process->rank;
  if (!rank) return;
  if (collective.site->kind == model::Kind::kernel) return kernels_.add(collective, *rank);
  if (collective.number == 0) return;
  const Group group = collective.group;
  // A job may make communicators without end, but a rank cannot get far ahead of one that is stuck.
  constexpr size_t kMostCommunicators = 64;
  Progress& progress = reached_[group][*rank];
  auto reached = std::ranges::find(progress, collective.communicator, &Reached::communicator);
  if (reached == progress.end()) {
    if (progress.size() == kMostCommunicators) progress.pop_back();
    reached = progress.insert(progress.end(), {collective.communicator, 0});
  }
  reached->number = std::max(reached->number, collective.number);
  std::rotate(progress.begin(), reached, reached + 1);
  if (collective.end != model::kNoTime) return;
  stuck_
      .try_emplace({group, collective.communicator, collective.number},
                   StuckCollective{.site = collective.site,
                                   .number = collective.number,
                                   .last_number = collective.number,
                                   .ranks = collective.ranks})
      .first->second.inside.push_back(*rank);
}

StuckCollective::Absent StuckFinder::describe(const model::InputReport& input,
                                              const std::vector<model::HostSample>& last_seen) {
  const model::Process& process = *input.process;
  StuckCollective::Absent absent{process.rank.value_or(0)};
  const Calls& calls = calls_.get(process);
  const auto at = [&](const model::HostCall& call) {
    absent.source = call.site->source_line();
    return *call.site->call + (absent.source.empty() ? "" : " at " + absent.source);
  };
  // The main thread may only be waiting for the one that does the work.
  const model::HostSample* sample = nullptr;
  for (const model::HostSample& each : last_seen) {
    if (each.stack->process == &process && (!sample || each.thread == calls.latest.thread)) sample = &each;
  }
  if (calls.open.site) {
    absent.text = "was in " + at(calls.open);
  } else if (sample && sample->stack->users_frame()) {
    absent.source = sample->stack->users_frame()->source();
    absent.text = fmt::format("was {} {}", model::in_words(sample->state), place_of(*sample->stack));
  } else {
    absent.text = sample        ? fmt::format("was {}", model::in_words(sample->state))
                  : input.ended ? "had ended"
                                : "was last seen";
    if (calls.latest.site) absent.text += " after " + at(calls.latest);
  }
  return absent;
}

std::vector<StuckCollective> StuckFinder::result(const model::Trace& trace,
                                                 const std::vector<model::HostSample>& last_seen) {
  // Of a rank's processes, the one that calls MPI or the GPU speaks for it.
  std::map<uint32_t, const model::InputReport*> inputs;
  for (const model::InputReport* input : trace.reports()) {
    if (!input->process->rank || !trace.filter().keeps(*input->process)) continue;
    const model::InputReport*& kept = inputs[*input->process->rank];
    if (!kept || calls_.get(*input->process).latest.start > calls_.get(*kept->process).latest.start)
      kept = input;
  }
  std::vector<StuckCollective> all;
  for (auto& [identity, stuck] : stuck_) {
    const Group group = std::get<0>(identity);
    const auto has_come = [communicator = std::get<1>(identity), number = stuck.number](const Reached& each) {
      return each.communicator == communicator && each.number >= number;
    };
    const std::map<uint32_t, Progress>& reached = reached_[group];
    for (const auto& [rank, input] : inputs) {
      const auto member = reached.find(rank);
      if (member != reached.end() ? std::ranges::none_of(member->second, has_come) : group == 0)
        stuck.absent.push_back(describe(*input, last_seen));
    }
    std::ranges::sort(stuck.inside);
    all.push_back(std::move(stuck));
  }
  StuckKernels::Processes processes;
  for (const auto& [rank, input] : inputs) processes[rank] = input->process;
  for (StuckCollective& stuck : kernels_.result(processes)) {
    for (StuckCollective::Absent& absent : stuck.absent)
      absent = describe(*inputs.at(absent.rank), last_seen);
    all.push_back(std::move(stuck));
  }
  return all;
}

}  // namespace clprof::analysis
