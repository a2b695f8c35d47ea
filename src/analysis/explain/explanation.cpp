#include "analysis/explain/explanation.hpp"

#include <fmt/core.h>

#include "analysis/memory/growth.hpp"
#include "analysis/sweeps/device_sweep.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using model::Status;

std::string share(Time part, Time whole) {
  const double percent = percent_of(part, whole);
  return part != 0 && percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent);
}

std::string describe_busy(const std::vector<DeviceLedger>& devices) {
  if (devices.empty()) return "No device ran a command.";
  const DeviceLedger& ledger =
      *std::ranges::max_element(devices, {}, [](const auto& each) { return each.busy(); });
  const Time steady = ledger.wall(Phase::steady), unknown = ledger.total(Phase::steady, Cause::unknown);
  const bool is_unclear = unknown > steady / 10;
  std::string text =
      fmt::format("The {}device was busy for {}{} of the {} run, and {} of its {} steady state.",
                  devices.size() > 1 ? "busiest " : "",
                  is_unclear && ledger.busy() >= ledger.wall() / 100 ? "at least " : "",
                  share(ledger.busy(), ledger.wall()), format_duration(ledger.wall()),
                  share(ledger.busy(Phase::steady), steady), format_duration(steady));
  if (is_unclear)
    text += fmt::format(" The log cannot account for {:.0f}% of that.", percent_of(unknown, steady));
  if (const Time start_up = ledger.wall(Phase::start_up); start_up > ledger.wall() / 2)
    text += fmt::format(" Most of the run, {}, is start-up.", format_duration(start_up));
  return text;
}

// With no timestamps, there is no ledger.
std::string describe_durations(Explanation& explanation) {
  Time total = 0;
  for (const DeviceLedger& ledger : std::exchange(explanation.devices, {}))
    total = saturating_add(total, ledger.busy());
  return fmt::format(
      "The commands took {} in all. The log has no timestamps, so it cannot tell how busy the device was, or "
      "why it idled.",
      format_duration(total));
}

// A program that lacked a processor is slower on every line, so that comes before all else.
void write_headline(Explanation& explanation, const std::string& causes, bool has_more_to_say) {
  std::string& overview = explanation.overview;
  if (std::ranges::count(explanation.advice, "no_processor", &Advice::rule) != 0)
    overview = "The program often had to wait for a processor. ";
  overview += explanation.model->timing() == model::Timing::durations ? describe_durations(explanation)
                                                                      : describe_busy(explanation.devices);
  if (!causes.empty()) overview += fmt::format(" The steady state's critical path is {}.", causes);
  explanation.headline = overview;
  if (!explanation.advice.empty()) {
    const Advice& first = explanation.advice.front();
    explanation.headline += !first.forecast
                                ? fmt::format(" {}.", first.title)
                                : fmt::format(" {}: {} would save {}.", first.title,
                                              first.rule == rules::kHotKernel ? "halving it" : "a change",
                                              format_duration(first.saves));
  } else if (explanation.replayed && !has_more_to_say) {
    explanation.headline += " Nothing stands out to change.";
  }
}

// Running out matters more than any saving, if a longer run could come to that.
void add_memory(Explanation& explanation, std::vector<Advice> growth) {
  constexpr uint64_t kLongerRun = 100;
  if (!growth.empty())
    explanation.headline += fmt::format(" Memory grows by about {} a step{}.",
                                        format_bytes(growth[0].bytes_per_step), growth[0].place->at());
  if (explanation.memory.failure) {
    for (std::string* text : {&explanation.overview, &explanation.headline})
      *text += " An allocation failed: see clprof memory.";
  }
  for (Advice& advice : growth) {
    const bool is_urgent =
        advice.full_at_step != 0 && advice.full_at_step / kLongerRun < explanation.steps.count;
    explanation.advice.insert(is_urgent ? explanation.advice.begin() : explanation.advice.end(),
                              std::move(advice));
  }
}

std::vector<std::string> limits(const model::Trace& trace, const Completeness& counts) {
  std::vector<std::string> all;
  const auto& sites = trace.model().sites;
  if (std::ranges::any_of(sites, &model::Site::sampled)) {
    all.push_back(
        fmt::format("The log is sampled: {} of {} have no times. From the launch of one until its queue is "
                    "known to be empty, "
                    "busy cannot be told from idle, so that time is unknown. Record "
                    "without CLPROF_SAMPLE for a full account.",
                    format_count(counts.count(Status::untimed)), counted(counts.launched(), "command")));
  } else if (const uint64_t untimed = counts.launched() - counts.count(Status::ok); untimed != 0) {
    all.push_back(fmt::format("Times are lacking for {}. Where they may have run, the cause is unknown.",
                              counted(untimed, "command")));
  }
  if (counts.dropped() != 0)
    all.push_back(
        fmt::format("The log lacks {}, whose time may show as idle.", counted(counts.dropped(), "command")));
  if (counts.coarse() != 0)
    all.emplace_back(
        "Commands were timed by events around them, so some launch latency shows as kernel time.");
  if (trace.filter().splits_operators() || !trace.filter().modules.empty())
    all.emplace_back("Commands that the filters leave out count as idle time.");
  if (counts.launched() != 0 &&
      std::ranges::none_of(sites, [](const auto& site) { return site.users_frame; }))
    all.emplace_back("The log has no source lines, so places are named by their commands or operators.");
  std::ranges::move(lacks_of(trace), std::back_inserter(all));
  return all;
}

std::string as_sentence(std::string notice) {
  notice[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(notice[0])));
  return printable(notice) + (notice.ends_with('.') ? "" : ".");
}

// Why much of the host's running time has no stack, if that is so and the log tells.
std::optional<std::string> lack_of_native_stacks(const std::vector<DeviceLedger>& ledgers) {
  for (const DeviceLedger& ledger : ledgers) {
    std::map<Phase, Time> unnamed;
    for (const Part& part : ledger.parts) {
      for (const Running& each : part.running) {
        if (each.has_stack() || each.state != model::ThreadState::running ||
            each.process->native_sampling_problem.empty())
          continue;
        if ((unnamed[part.phase] += each.time) > std::max(ledger.wall(part.phase) / 20, ledger.wall() / 100))
          return as_sentence(each.process->native_sampling_problem);
      }
    }
  }
  return std::nullopt;
}

std::vector<DeviceLedger> ledgers_of(const model::Trace& trace, model::Timeline& timeline, SteadyStart steady,
                                     Places& places, size_t most_parts) {
  DeviceSweep sweep(trace, timeline);
  std::deque<Bookkeeper> books;
  sweep.run(steady,
            [&](const Calendar& calendar) -> Observer& { return books.emplace_back(calendar, places); });
  std::vector<DeviceLedger> ledgers;
  ledgers.reserve(books.size());
  for (Bookkeeper& book : books) ledgers.push_back(book.finish(most_parts));
  return ledgers;
}

}  // namespace

const model::Streams kStreamsOfExplain = kStreamsOfSteps | DeviceSweep::kStreams | Graph::kStreams;

Explanation explain(model::Trace& trace, const ExplainOptions& options) {
  model::Timeline timeline(kStreamsOfExplain, model::kByGroup);
  return explain(trace, options, timeline, {});
}

Explanation explain(model::Trace& trace, const ExplainOptions& options, model::Timeline& timeline,
                    std::vector<model::Visitor*> others) {
  Explanation result{&trace.model(), std::make_unique<Places>(), Completeness(trace)};
  TensorCores tensor_cores;
  constexpr size_t kFewDurations = 4096;  // as no quantile is shown
  GroupTotals families(trace.model(), grouping_by("family"), kFewDurations);
  KernelShapes shapes;
  RankTotals ranks(trace);
  CollectiveTotals collectives;
  Links links;
  MemoryMeter memory(trace, {});
  others.insert(others.end(), {&timeline, &result.completeness, &tensor_cores, &shapes, &ranks, &collectives,
                               &links, &memory, &families});
  trace.read(others);
  result.steps = find_steps(trace, timeline, options.steps, options.most_step_rows);
  result.step_parts = split_steps(trace.model(), timeline, result.steps);
  result.families = families.rows();
  result.devices = ledgers_of(trace, timeline, result.steps.steady, *result.places, options.most_parts);

  links.match(timeline, [&](const model::Collective& part, Time wait) { collectives.add_wait(part, wait); });
  result.collectives = collectives.rows();
  result.collectives.resize(std::min(result.collectives.size(), options.most_tensor_rows));
  Graph graph = build_graph(trace, timeline, result.steps, links);
  if (options.on_graph) options.on_graph(graph, result.steps);
  const CriticalPath path = find_critical_path(graph);
  result.wall = graph.recorded;
  result.straggler = find_straggler(path, graph.recorded);
  if (const std::optional<RankSpread> spread = ranks.spread())
    result.on_ranks = describe_slowest(*spread, result.straggler);
  Findings findings = advise(graph, result.completeness,
                             {trace, graph.labels, path, *result.places, tensor_cores, shapes,
                              result.straggler, std::max<Time>(graph.recorded / 50, 1)});
  result.advice = std::move(findings.advice);
  if (findings.no_forecast.empty()) {
    result.replayed = findings.unchanged;
    result.critical_path = parts_of(path, graph.labels, *result.places, options.most_parts);
  }

  result.tensor_cores = tensor_cores.report(trace.model());
  result.limits = findings.unexplained;
  if (!result.replayed && !result.devices.empty())
    result.limits.push_back("There is no forecast of what a change would save, because " +
                            findings.no_forecast + ".");
  if (auto lack = lack_of_native_stacks(result.devices)) result.limits.push_back(std::move(*lack));
  const auto& processes = trace.model().processes;
  if (!result.collectives.empty() && processes.size() == 1 && processes[0].world_size > 1)
    result.limits.push_back(
        fmt::format("This is one rank of {}, so time in which it waits for another shows as communication. "
                    "Give all the ranks' files, or their folder.",
                    processes[0].world_size));
  std::ranges::move(limits(trace, result.completeness), std::back_inserter(result.limits));
  for (auto* rows : {&result.tensor_cores.kernels, &result.tensor_cores.operators}) {
    if (rows->size() <= options.most_tensor_rows) continue;
    result.limits.push_back(fmt::format("Tensor-core use is listed for the {} largest of {} {}.",
                                        format_count(options.most_tensor_rows), format_count(rows->size()),
                                        rows == &result.tensor_cores.kernels ? "kernels" : "operators"));
    rows->resize(options.most_tensor_rows);
  }
  result.memory = memory.result();
  std::vector<Advice> growth = find_growth(memory, result.steps, *result.places);
  write_headline(result, result.replayed ? describe_causes(path, graph.labels) : "",
                 result.memory.failure || !growth.empty() || !findings.unexplained.empty());
  add_memory(result, std::move(growth));
  return result;
}

}  // namespace clprof::analysis
