#include "analysis/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "support/units.hpp"

namespace clprof::analysis {

uint64_t MissingRanks::count() const {
  uint64_t total = 0;
  for (const auto& [first, last] : spans) total += uint64_t{last} - first + 1;
  return total;
}

std::string MissingRanks::describe() const {
  std::vector<std::string> words;
  words.reserve(spans.size());
  for (const auto& [first, last] : spans)
    words.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  return fmt::format("no readable log for {} {}{}", count() == 1 ? "rank" : "ranks", fmt::join(words, ", "),
                     world_size == 0 ? "" : fmt::format(" (of {})", counted(world_size, "rank")));
}

MissingRanks missing_ranks(const model::Trace& trace) {
  if (!trace.filter().ranks.empty()) return {};
  MissingRanks missing;
  std::set<uint32_t> present;
  for (const model::Process& process : trace.model().processes) {
    if (!process.rank) continue;
    present.insert(*process.rank);
    missing.world_size = std::max(missing.world_size, process.world_size);
  }
  // Without a size, a lone rank may be no more than a stray RANK in the environment.
  const bool expects_others = trace.filter().wants_whole_job && missing.world_size != 0;
  if (present.size() < 2 && !expects_others) return {};

  uint32_t next = 0;
  for (const uint32_t rank : present) {
    if (rank > next) missing.spans.emplace_back(next, rank - 1);
    next = rank + 1;
  }
  if (next < missing.world_size) missing.spans.emplace_back(next, missing.world_size - 1);
  return missing;
}

std::optional<std::string> shared_ranks(const model::Trace& trace) {
  std::set<const model::Process*> has_queue;
  for (const model::Queue& queue : trace.model().queues) has_queue.insert(queue.process);
  std::vector<const model::Process*> processes;
  for (const model::Process& process : trace.model().processes) {
    if (process.rank && has_queue.contains(&process) && trace.filter().keeps(process))
      processes.push_back(&process);
  }
  std::ranges::stable_sort(processes, {},
                           [](const model::Process* each) { return std::pair(*each->rank, each->start); });
  std::set<uint32_t> ranks;
  std::string example;
  for (size_t at = 1; at < processes.size(); ++at) {
    const model::Process &earlier = *processes[at - 1], &later = *processes[at];
    if (earlier.rank != later.rank || later.start >= earlier.end) continue;
    if (ranks.empty()) {
      example = fmt::format("processes {} on {} and {} on {} ran at the same time as rank {}", earlier.pid,
                            earlier.host, later.pid, later.host, *later.rank);
    }
    ranks.insert(*later.rank);
  }
  if (ranks.empty()) return std::nullopt;
  return fmt::format(
      "{}, and count as one{}; --by queue has them apart", example,
      ranks.size() == 1 ? "" : fmt::format(" (as do those of {})", counted(ranks.size() - 1, "more rank")));
}

std::optional<std::string> alignment_limit(const model::Trace& trace) {
  std::set<std::string_view> hosts;
  for (const model::Process& process : trace.model().processes) {
    if (trace.filter().keeps(process) && !process.host.empty()) hosts.insert(process.host);
  }
  if (hosts.size() < 2) return std::nullopt;
  return fmt::format(
      "{} are aligned by their wall clocks, so times on different hosts agree only as well as those did "
      "(often milliseconds, under NTP); durations are not affected",
      counted(hosts.size(), "host"));
}

RankTotals::RankTotals(const model::Trace& trace) {
  for (const model::Process& process : trace.model().processes) {
    if (process.rank && trace.filter().keeps(process)) totals_[*process.rank] = 0;
  }
}

void RankTotals::command(const model::Command& command) {
  const std::optional<uint32_t>& rank = command.site->process->rank;
  if (rank) untimed_.command(command);
  if (!rank || command.status != model::Status::ok || command.site->communicates) return;
  Time& total = totals_[*rank];
  total = saturating_add(total, command.duration);
}

void RankTotals::overwritten(const model::Overwritten& totals) {
  const std::optional<uint32_t>& rank = totals.site->process->rank;
  if (rank) untimed_.overwritten(totals);
  if (rank && !totals.site->communicates) totals_[*rank] = saturating_add(totals_[*rank], totals.time);
}

std::optional<RankSpread> RankTotals::spread() {
  std::map<uint32_t, Time> totals = totals_;
  bool is_estimate = false;
  untimed_.each([&](const model::Site& site, const Estimate& estimate) {
    Time& total = totals[*site.process->rank];
    total = saturating_add(total, estimate.time());
    is_estimate = true;
  });
  std::vector<RankTotal> sorted;
  sorted.reserve(totals.size());
  for (const auto& [rank, total] : totals) sorted.push_back({rank, total});
  std::ranges::stable_sort(sorted, std::greater(), &RankTotal::total);
  const size_t ranks = sorted.size();
  if (ranks < 2 || sorted.front().total == 0) return std::nullopt;
  return RankSpread{.ranks = ranks,
                    .idlest = sorted.back(),
                    .busiest = sorted.front(),
                    .median = std::midpoint(sorted[ranks / 2].total, sorted[(ranks - 1) / 2].total),
                    .is_estimate = is_estimate};
}

}  // namespace clprof::analysis
