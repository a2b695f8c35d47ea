#include "analysis/communication/rank_waits.hpp"

#include <fmt/core.h>
#include <cstring>

#include "analysis/host/coverage.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using model::Collective;

const model::Process& process_of(const auto& event) { return *event.site->process; }
const model::Process& process_of(const model::HostSample& sample) { return *sample.stack->process; }

// No rank leaves these before the last has come. One may wait only for its neighbours, or for the file.
bool holds_all(const Collective& collective) {
  const std::string& name = collective.operation ? *collective.operation : *collective.site->name;
  if (name.starts_with("MPI_Neighbor_") || name.starts_with("MPI_File_")) return false;
  return std::ranges::any_of(std::array{"barrier", "all", "reduce_scatter", "reducescatter", "comm_split"},
                             [&](const char* part) { return strcasestr(name.c_str(), part) != nullptr; });
}

template <class Key>
Key largest_in(const std::map<Key, Time>& times) {
  return std::ranges::max_element(times, {}, [](const auto& each) { return each.second; })->first;
}

// Asks how much of each sample, and of the device's work, lies in the time that the rank was waited for.
class Questions {
 public:
  Questions(uint32_t thread, Time from) : thread_(thread), from_(from) {}

  void await(const model::Process& process, Time from, Time until) { awaited_.cover(process, from, until); }

  void take(const model::Command& command) {
    occupied_.cover(*command.site->process, command.start, command.end());
    if (!command.site->communicates) awaited_.ask(*command.site->process, command.start, command.end(), 0);
  }
  void take(const model::HostCall& call) {
    if (call.site->kind == model::Kind::communication)
      occupied_.cover(*call.site->process, call.start, std::min(call.end, call.site->process->end));
  }
  void take(const model::HostSample& sample) {
    if (sample.thread != thread_) return;
    const std::string* const ranges = sample.stack->innermost ? nullptr : sample.ranges;
    const auto [entry, is_new] = tags_.try_emplace({sample.stack, ranges, sample.state}, seen_.size());
    if (is_new) {
      seen_.push_back({sample.stack, ranges, sample.state});
      wholes_.emplace_back();
    }
    Seen& whole = wholes_[entry->second];
    whole.weight = saturating_add(whole.weight, sample.end - sample.start);
    whole.looks += sample.looks;
    awaited_.ask(sample, entry->second);
    if (sample.start < from_) return;
    occupied_.ask(sample, entry->second);
    Time& weight = seen_[entry->second].weight;
    weight = saturating_add(weight, sample.end - sample.start);
  }

  Meanwhile answers() {
    const std::vector<Time> awaited = awaited_.answers(seen_.size()),
                            occupied = occupied_.answers(seen_.size());
    Meanwhile result{awaited[0]};
    for (size_t i = 1; i < seen_.size(); ++i) {
      const Seen& seen = seen_[i];
      const auto part = [&](Time time) {
        return Seen{seen.stack, seen.ranges, seen.state, time,
                    wholes_[i].looks * percent_of(time, wholes_[i].weight) / 100};
      };
      const Time alone = std::max<Time>(seen.weight - occupied[i], 0);
      result.host.add(part(awaited[i]));
      result.host_alone.add(part(alone));
      result.time_alone = saturating_add(result.time_alone, alone);
    }
    return result;
  }

 private:
  Coverage awaited_;
  Coverage occupied_;
  uint32_t thread_;
  Time from_;
  std::vector<Seen> seen_{1};    // the first tag is the device's
  std::vector<Seen> wholes_{1};  // with the samples before `from_`
  std::map<std::tuple<const model::HostStack*, const std::string*, model::ThreadState>, size_t> tags_;
};

}  // namespace

std::string describe_slowest(const RankSpread& spread, const std::optional<Straggler>& straggler) {
  if (straggler) {
    return fmt::format("Slowest: rank {}, for which the others waited {} in {}.", straggler->rank,
                       format_duration(straggler->waited_for), counted(straggler->collectives, "collective"));
  }
  const auto [rank, total] = spread.busiest;
  return fmt::format(
      "Most device time: rank {}, with {}. No collective shows that the others wait for one rank.", rank,
      format_duration(total));
}

std::string CollectiveRow::group_name() const {
  if (members) return (ranks == 1 ? "rank " : "ranks ") + ellipsized(printable(*members), 40);
  if (site->kind == model::Kind::kernel) return group != 0 ? fmt::format("{:#x}", group) : "";
  return group == 0 ? "all " + counted(ranks, "rank")
                    : fmt::format("{} ({:#x})", counted(ranks, "rank"), group);
}

size_t RankWaits::row_of(const Collective& collective) {
  const model::Frame* const frame = collective.site->users_frame;
  const auto [entry, is_new] =
      row_of_.try_emplace({collective.site->name, collective.operation, frame ? frame->file : nullptr,
                           frame ? frame->line : 0, collective.group},
                          rows_.size());
  if (is_new)
    rows_.push_back(
        {collective.site, collective.group, collective.ranks, collective.members, collective.operation});
  return entry->second;
}

void RankWaits::collective(const Collective& collective) {
  if (collective.end == model::kNoTime) return;
  CollectiveRow& row = rows_[row_of(collective)];
  ++row.calls;
  first_start_ = std::min(first_start_, collective.start);
  row.bytes += collective.bytes;
  row.time = saturating_add(row.time, collective.end - collective.start);
}

// A rank waited for the last one to come before it left. That need not be the last of all: a root may send
// early.
void RankWaits::match(std::span<Collective> all) {
  // Two machines' clocks differ by more than many waits last, but ranks that leave together can be lined up
  // by that.
  const std::string& host = process_of(all.front()).host;
  const bool is_on_several_hosts = host.empty() || std::ranges::any_of(all, [&](const auto& each) {
                                     return process_of(each).host != host;
                                   });
  const bool goes_by_end = is_on_several_hosts && holds_all(all.front());
  const auto came = [&](const Collective& each) { return each.start - (goes_by_end ? each.end : 0); };
  std::ranges::stable_sort(all, {}, came);

  const Collective* blamed = nullptr;
  for (const Collective& each : all) {
    const Collective& last = *std::prev(std::ranges::upper_bound(all, goes_by_end ? 0 : each.end, {}, came));
    const Time wait = came(last) - came(each);
    if (wait <= 0) continue;
    Time& waiting = rows_[row_of(each)].waiting;
    waiting = saturating_add(waiting, wait);
    if (std::exchange(blamed, &last) == &last) continue;  // the first to come waited longest
    const model::Process& process = process_of(last);
    Blame& blame = blames_[process.rank.value_or(0)];
    ++blame.collectives;
    for (Time* sum : {&blame.time, &blame.by_row[row_of(last)], &blame.by_thread[last.thread]})
      *sum = saturating_add(*sum, wait);
    awaited_.add({&process, last.start - wait, last.start});
  }
}

void RankWaits::finish(const model::Trace& trace, model::Timeline& timeline) {
  timeline.each_meeting([this](std::span<Collective> parts) { match(parts); });

  // Some rank is always last, if only by chance.
  std::vector<std::pair<Time, uint32_t>> ranked(2);
  for (const auto& [rank, blame] : blames_) ranked.emplace_back(blame.time, rank);
  std::ranges::sort(ranked, std::greater());
  const auto [time, rank] = ranked[0];
  if (time < std::max<Time>(trace.wall_time() / 20, 1'000'000) || time / 2 < ranked[1].first) return;
  const Blame& blame = blames_[rank];
  straggler_ = {rank, time, blame.collectives, rows_[largest_in(blame.by_row)].site};
}

Time RankWaits::waited_for(uint32_t rank) const {
  const auto found = blames_.find(rank);
  return found != blames_.end() ? found->second.time : 0;
}

std::vector<CollectiveRow> RankWaits::rows() const {
  std::vector<CollectiveRow> sorted = rows_;
  std::ranges::stable_sort(sorted, std::greater(), &CollectiveRow::time);
  return sorted;
}

Meanwhile RankWaits::meanwhile(model::Timeline& timeline) {
  if (!straggler_) return {};
  const uint32_t rank = straggler_->rank;
  Questions questions(largest_in(blames_[rank].by_thread), first_start_);
  const auto await = [&](const Awaited& each) {
    if (each.process->rank == rank) questions.await(*each.process, each.from, each.until);
  };
  timeline.play<kStreams>("Explaining", [&](const auto& event) {
    if (process_of(event).rank != rank) return;
    const model::Position after = model::kByGroup(&process_of(event), event.start, 1);
    awaited_.drain_while([&](const model::Position& from) { return from < after; }, await);
    questions.take(event);
  });
  awaited_.drain(await);
  return questions.answers();
}

}  // namespace clprof::analysis
