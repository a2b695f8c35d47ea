// The rules on a job of several ranks.
#include <numeric>

#include "analysis/advice/host_words.hpp"
#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;

bool is_on_host(const Label& label) {
  const Cause cause = label.cause();
  return cause == Cause::host || cause == Cause::build || cause == Cause::allocation;
}

bool is_on_device(const Label& label) { return is_busy(label.cause()); }

// Each rank's time of one kind, in one stage of the run.
using Totals = std::map<uint32_t, double>;

std::map<Stage, Totals> totals_of(const Evidence& run, auto&& is_counted) {
  std::map<Stage, Totals> stages;
  for (const uint32_t number :
       run.group([&](const Label& label) { return label.process->rank && is_counted(label); })) {
    const Label& label = run.labels[number];
    stages[label.stage][label.process->rank.value_or(0)] += static_cast<double>(label.time);
  }
  return stages;
}

double median_of_others(const Totals& totals, uint32_t rank) {
  std::vector<double> others;
  for (const auto& [each, total] : totals) {
    if (each != rank) others.push_back(total);
  }
  std::ranges::sort(others);
  return others.empty() ? 0 : others[others.size() / 2];
}

Sum of_rank(const Evidence& run, uint32_t rank, auto&& is_wanted) {
  return run.sum(
      run.group([&](const Label& label) { return label.process->rank == rank && is_wanted(label); }));
}

std::string describe_waits(const Evidence& run, const Straggler& slowest) {
  const Place* const where = run.places.of(slowest.site);
  return fmt::format("The other ranks waited {} for it in {}{}.", format_duration(slowest.waited_for),
                     counted(slowest.exchanges, "exchange"),
                     where ? fmt::format(", longest in {}{}", short_name(*slowest.site), where->at()) : "");
}

}  // namespace

// Once that rank is mended another may be last, so the second proposal mends all that are late.
void slowest_rank(const Evidence& run, Proposals& out) {
  if (!run.straggler) return;
  const uint32_t rank = run.straggler->rank;
  std::map<Stage, Totals> stages = totals_of(run, is_on_host);
  stages.erase(Stage::wind_down);
  std::map<Stage, double> usual;
  std::pair<double, Stage> worst{0, Stage::steady};
  for (auto& [stage, totals] : stages) {
    usual[stage] = median_of_others(totals, rank);
    worst = std::max(worst, {totals[rank] - usual[stage], stage});
  }
  const auto is_absent = [](const Label& label) { return label.role == Role::absent; };
  const auto late_start = static_cast<double>(of_rank(run, rank, is_absent).time);
  const bool starts_late = late_start > worst.first;
  const Sum code = of_rank(run, rank, [&](const Label& label) {
    return !starts_late && is_on_host(label) && label.stage == worst.second;
  });
  const HostWords host(code.seen, code.time, run.places);
  Advice advice{
      .rule = "slowest_rank", .place = host.line(), .evidence = describe_waits(run, *run.straggler)};
  if (starts_late) {
    advice.title = fmt::format("The others wait for rank {}, which starts late", rank);
    advice.evidence += fmt::format(
        " Its recording begins {} after the first rank's, so the input does not show what held it up.",
        format_duration(late_start));
    advice.change = "Record from an earlier point, or more steps, to see whether it is always late, and why.";
  } else {
    advice.title = fmt::format("The others wait for rank {}, which is late on the host{}", rank, host.most());
    advice.evidence += fmt::format(" {} it spent {} longer on the host than most of them.{}",
                                   worst.second == Stage::steady ? "In the steady state" : "In start-up",
                                   format_duration(worst.first), host.evidence());
    advice.change = fmt::format(
        "Shorten that rank's host work, or share it among the ranks: clprof summary --host --rank {} lists "
        "it.{}",
        rank, host.hint());
  }
  for (const bool is_of_all : {false, true}) {
    advice.premise =
        fmt::format("The forecast takes {} to start with the first, and to be as quick on the host as most.",
                    is_of_all ? "all ranks" : "that rank");
    out.push_back({advice, Edit::of(run.labels, [&](const Label& label) {
                     const std::optional<uint32_t>& own = label.process->rank;
                     if (!own || (!is_of_all && own != rank)) return 1.0;
                     if (is_absent(label)) return 0.0;
                     const double total =
                         is_on_host(label) && usual.contains(label.stage) ? stages[label.stage][*own] : 0;
                     return total > 0 ? std::min(usual[label.stage] / total, 1.0) : 1;
                   })});
  }
}

// More device time alone is no evidence: that rank may be the one that waits.
void unbalanced_rank(const Evidence& run, Proposals& out) {
  if (!run.straggler) return;
  const uint32_t rank = run.straggler->rank;
  const auto is_shared = [](const Label& label) {
    return is_on_device(label) && label.stage == Stage::steady;
  };
  Totals totals = totals_of(run, is_shared)[Stage::steady];
  if (totals.size() < 2 || !totals.contains(rank)) return;
  double mean = 0;
  for (const auto& [each, total] : totals) mean += total / static_cast<double>(totals.size());
  if (totals[rank] <= mean) return;
  const Sum work = of_rank(run, rank, is_shared);
  out.push_back(
      {{.rule = "unbalanced_rank",
        .place = work.place,
        .title = fmt::format("The others wait for rank {}, whose device has more work", rank),
        .evidence = fmt::format("{} Its commands took {}, and those of the average rank {}.",
                                describe_waits(run, *run.straggler), format_duration(totals[rank]),
                                format_duration(mean)),
        .change = fmt::format("Give it a smaller share of the problem. If the shares are equal, its device "
                              "is slower or shared: compare clprof summary --rank {} with another rank's.",
                              rank),
        .premise = "The forecast shares the devices' work out evenly."},
       Edit::of(run.labels, [&](const Label& label) {
         const double own = label.process->rank && is_shared(label) ? totals[*label.process->rank] : 0;
         return own > 0 ? mean / own : 1;
       })});
}

// The graph has a rank's wait for another as an edge, so what is left here is the exchange itself.
void communication(const Evidence& run, Proposals& out) {
  const Group exchanges = run.group([](const Label& label) {
    return label.cause() == Cause::communication && label.stage == Stage::steady;
  });
  const Sum sum = run.sum(exchanges);
  if (!sum) return;
  std::string change =
      "Exchange less, or less often. Or launch work that does not need the result before this call, or "
      "between "
      "a non-blocking call and its wait.";
  if (sum.site().backward) {
    change =
        "Send less, as with gradients in 16 bits, or less often, as with a larger batch or with no_sync() "
        "while gradients accumulate.";
  } else if (sum.site().communicates) {
    change = fmt::format("Exchange less, or less often, or compute on another stream meanwhile{}.",
                         sum.in_python(" (async_op=True in PyTorch)"));
  }
  out.push_back({{.rule = "communication",
                  .place = sum.place,
                  .title = fmt::format("Communication is not overlapped: {}{}", sum.name(), sum.at()),
                  .evidence = fmt::format("The critical path has {} in {}.{}", format_duration(sum.on_path),
                                          counted(sum.count_on_path, "exchange"), sum.on_missing_ranks()),
                  .change = std::move(change),
                  .premise = "The forecast takes the exchanges to cost nothing once all ranks have come."},
                 run.scaled(exchanges, 0)});
}

}  // namespace clprof::analysis::rules
