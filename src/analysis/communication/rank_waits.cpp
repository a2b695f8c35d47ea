#include "analysis/communication/rank_waits.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {

std::map<uint32_t, Time> waited_for(const CriticalPath& path) {
  std::map<uint32_t, Time> times;
  for (const auto& [process, blame] : path.blames) {
    if (process->rank) times[*process->rank] += blame.time;
  }
  return times;
}

std::optional<Straggler> find_straggler(const CriticalPath& path, Time wall) {
  // Some rank is always last, if only by chance.
  std::vector<std::pair<Time, uint32_t>> ranked(2);
  for (const auto& [rank, time] : waited_for(path)) ranked.emplace_back(time, rank);
  std::ranges::sort(ranked, std::greater());
  const auto [time, rank] = ranked[0];
  if (time < std::max<Time>(wall / 20, 1'000'000) || time / 2 < ranked[1].first) return std::nullopt;
  Straggler straggler{rank, time};
  std::pair<Time, size_t> longest;
  for (const auto& [process, blame] : path.blames) {
    if (process->rank != rank) continue;
    straggler.exchanges += blame.exchanges;
    for (const auto& [site, held] : blame.by_exchange) {
      if (std::pair(held, site->index) > longest)
        std::tie(longest, straggler.site) = std::pair(std::pair(held, site->index), site);
    }
  }
  return straggler;
}

std::string describe_slowest(const RankSpread& spread, const std::optional<Straggler>& straggler) {
  if (straggler) {
    return fmt::format("Slowest: rank {}, for which the others waited {} in {}.", straggler->rank,
                       format_duration(straggler->waited_for), counted(straggler->exchanges, "exchange"));
  }
  const auto [rank, total] = spread.busiest;
  return fmt::format(
      "Most device time: rank {}, with {}. No exchange shows that the others wait for one rank.", rank,
      format_duration(total));
}

std::string CollectiveRow::group_name() const {
  if (members) return (ranks == 1 ? "rank " : "ranks ") + ellipsized(printable(*members), 40);
  if (site->kind == model::Kind::kernel) return group != 0 ? fmt::format("{:#x}", group) : "";
  return group == 0 ? "all " + counted(ranks, "rank")
                    : fmt::format("{} ({:#x})", counted(ranks, "rank"), group);
}

CollectiveRow& CollectiveTotals::row_of(const model::Collective& collective) {
  const model::Frame* const frame = collective.site->users_frame;
  const auto [entry, is_new] =
      row_of_.try_emplace({collective.site->name, collective.operation, frame ? frame->file : nullptr,
                           frame ? frame->line : 0, collective.group},
                          rows_.size());
  if (is_new)
    rows_.push_back(
        {collective.site, collective.group, collective.ranks, collective.members, collective.operation});
  return rows_[entry->second];
}

void CollectiveTotals::collective(const model::Collective& collective) {
  if (collective.end == model::kNoTime) return;
  CollectiveRow& row = row_of(collective);
  ++row.calls;
  row.bytes += collective.bytes;
  row.time = saturating_add(row.time, collective.end - collective.start);
}

void CollectiveTotals::add_wait(const model::Collective& part, Time wait) {
  Time& waiting = row_of(part).waiting;
  waiting = saturating_add(waiting, wait);
}

std::vector<CollectiveRow> CollectiveTotals::rows() const {
  std::vector<CollectiveRow> sorted = rows_;
  std::ranges::stable_sort(sorted, std::greater(), &CollectiveRow::time);
  return sorted;
}

}  // namespace clprof::analysis
