#include "analysis/explain/explanation.hpp"

#include <fmt/core.h>

#include "analysis/advice/advice.hpp"
#include "analysis/advice/held_time.hpp"
#include "analysis/advice/rules/hot_kernel.hpp"
#include "analysis/advice/rules/large_copies.hpp"
#include "analysis/advice/rules/slowest_rank.hpp"
#include "analysis/memory/growth.hpp"
#include "analysis/sweeps/device_sweep.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using model::Status;

// What is kept on one device.
struct Account final : Observer {
  explicit Account(const Rule::Context& context)
      : book(context.calendar, context.places), rulebook(context) {}

  void interval(const Interval& interval) override {
    book.book(interval);
    rulebook.interval(interval);
  }
  void work(const Work& work) override { rulebook.work(work); }
  void gap(const Gap& gap) override { rulebook.gap(gap); }

  Bookkeeper book;
  Rulebook rulebook;
};

std::string share(Time part, Time whole) {
  const double percent = percent_of(part, whole);
  return part != 0 && percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent);
}

std::string headline(const Explanation& explanation, bool has_more_to_say) {
  const auto& devices = explanation.devices;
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
  if (const Time exchange = ledger.total(Phase::steady, Cause::communication); exchange > steady / 20)
    text += fmt::format(" Communication alone took another {}.", share(exchange, steady));
  const Time start_up = ledger.wall(Phase::start_up);
  const std::string on_start_up =
      start_up > ledger.wall() / 2
          ? fmt::format(" Most of the run, {}, is start-up.", format_duration(start_up))
          : "";
  if (!explanation.advice.empty()) {
    const Advice& first = explanation.advice.front();
    const bool is_halved = first.rule == rules::HotKernel::kName || first.rule == rules::LargeCopies::kName;
    return text +
           fmt::format(" {}: {}up to {} could be saved.", first.title,
                       is_halved ? (first.kernel ? "by halving it, " : "by halving that, ") : "",
                       format_duration(first.saves)) +
           on_start_up;
  }
  if (is_unclear)
    return text + fmt::format(" The log cannot account for {:.0f}% of that.", percent_of(unknown, steady));
  const auto is_idle = [](const Part& part) { return part.phase == Phase::steady && !is_busy(part.cause); };
  if (const auto idle = std::ranges::find_if(ledger.parts, is_idle);
      idle != ledger.parts.end() && idle->time > std::max(steady / 4, ledger.wall() / 100)) {
    return text +
           fmt::format(" Its longest idle time, {}: {}.", format_duration(idle->time), idle->describe());
  }
  return text + (on_start_up.empty() && !has_more_to_say ? " Nothing stands out to change." : on_start_up);
}

// With no timestamps, only what is said of single kernels holds.
void keep_to_kernels(Explanation& explanation) {
  Time total = 0;
  for (const DeviceLedger& ledger : std::exchange(explanation.devices, {}))
    total = saturating_add(total, ledger.busy());
  std::erase_if(explanation.advice, [](const Advice& advice) { return !advice.kernel; });
  explanation.headline = fmt::format(
      "The commands took {} in all. The log has no timestamps, so it cannot tell how busy the device was, or "
      "why it idled.",
      format_duration(total));
  if (!explanation.advice.empty()) explanation.headline += " " + explanation.advice.front().title + ".";
}

// Running out matters more than any saving, if a longer run could come to that.
void add_memory(Explanation& explanation, std::vector<Advice> growth) {
  constexpr uint64_t kLongerRun = 100;
  if (!growth.empty())
    explanation.headline += fmt::format(" Memory grows by about {} a step{}.",
                                        format_bytes(growth[0].bytes_per_step), growth[0].place->at());
  if (explanation.memory.failure) explanation.headline += " An allocation failed: see clprof memory.";
  for (Advice& advice : growth) {
    const bool is_urgent =
        advice.full_at_step != 0 && advice.full_at_step / kLongerRun < explanation.steps.count;
    explanation.advice.insert(is_urgent ? explanation.advice.begin() : explanation.advice.end(),
                              std::move(advice));
  }
}

std::vector<std::string> limits(const model::Trace& trace, const Completeness& counts) {
  std::vector<std::string> all = lacks_of(trace);
  const auto& sites = trace.model().sites;
  if (std::ranges::any_of(sites, &model::Site::sampled)) {
    all.push_back(
        fmt::format("The log is sampled: {} of {} have no times. From the launch of one until its queue is "
                    "known to be empty, "
                    "busy cannot be told from idle, so that time is unknown, and advice on it is missing or "
                    "too small. Record "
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

}  // namespace

const model::Streams kStreamsOfExplain =
    kStreamsOfSteps | DeviceSweep::kStreams | RankWaits::kStreams | model::kMeetings;

Explanation explain(model::Trace& trace, const ExplainOptions& options) {
  model::Timeline timeline(kStreamsOfExplain, model::kByGroup);
  return explain(trace, options, timeline, {});
}

Explanation explain(model::Trace& trace, const ExplainOptions& options, model::Timeline& timeline,
                    std::vector<model::Visitor*> others) {
  Explanation result{&trace.model(), std::make_unique<Places>(), Completeness(trace)};
  TensorCores tensor_cores;
  KernelShapes shapes;
  HeldTime held;
  rules::SlowestRank ranks(trace);
  RankWaits waits;
  MemoryMeter memory(trace, {});
  others.insert(others.end(),
                {&timeline, &result.completeness, &tensor_cores, &shapes, &held, &ranks, &waits, &memory});
  trace.read(others);
  result.steps = find_steps(trace, timeline, options.steps, options.most_step_rows);

  DeviceSweep sweep(trace, timeline, *result.places);
  const Time host_held = trace.model().timing() == model::Timing::whole ? held.total() : model::kLongestRun;
  std::deque<Account> accounts;
  sweep.run(result.steps.steady, [&](const Calendar& calendar) -> Observer& {
    return accounts.emplace_back(Rule::Context{calendar, *result.places, tensor_cores, shapes, host_held});
  });
  std::vector<const Rulebook*> rulebooks;
  for (Account& account : accounts) {
    result.devices.push_back(account.book.finish(options.most_parts));
    rulebooks.push_back(&account.rulebook);
  }
  waits.finish(trace, timeline);
  result.straggler = waits.straggler();
  result.collectives = waits.rows();
  result.collectives.resize(std::min(result.collectives.size(), options.most_tensor_rows));
  const std::optional<RankSpread> spread = ranks.spread();
  if (spread) result.on_ranks = describe_slowest(*spread, result.straggler);
  std::optional<Advice> on_ranks;
  if (result.straggler) on_ranks = ranks.advise(*result.straggler, waits.meanwhile(timeline), *result.places);
  result.advice = advise(result.devices, rulebooks, spread.has_value(), std::move(on_ranks));
  result.tensor_cores = tensor_cores.report(trace.model());
  result.limits = limits(trace, result.completeness);
  if (auto lack = lack_of_native_stacks(result.devices)) result.limits.push_back(std::move(*lack));
  const auto& processes = trace.model().processes;
  if (!result.collectives.empty() && processes.size() == 1 && processes[0].world_size > 1)
    result.limits.push_back(
        fmt::format("This is one rank of {}, so time in which it waits for another shows as communication. "
                    "Give all the ranks' files, or their folder.",
                    processes[0].world_size));
  for (auto* rows : {&result.tensor_cores.kernels, &result.tensor_cores.operators}) {
    if (rows->size() <= options.most_tensor_rows) continue;
    result.limits.push_back(fmt::format("Tensor-core use is listed for the {} largest of {} {}.",
                                        format_count(options.most_tensor_rows), format_count(rows->size()),
                                        rows == &result.tensor_cores.kernels ? "kernels" : "operators"));
    rows->resize(options.most_tensor_rows);
  }
  result.memory = memory.result();
  std::vector<Advice> growth = find_growth(memory, result.steps, *result.places);
  if (trace.model().timing() == model::Timing::durations) {
    keep_to_kernels(result);
  } else {
    result.headline = headline(result, result.memory.failure || !growth.empty());
  }
  add_memory(result, std::move(growth));
  return result;
}

}  // namespace clprof::analysis
