#include "analysis/live/snapshot.hpp"

#include <numeric>

#include "analysis/host/last_seen.hpp"
#include "analysis/sweeps/activity.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using Open = Snapshot::Open;
using model::Status;

// The library collects finished commands this often, so the last tick of a running program is not whole.
constexpr Time kTick = 100'000'000;

class OpenGatherer final : public model::Visitor {
 public:
  void command(const model::Command& command) override { add(commands_, *command.site, command.call_start); }
  void host_call(const model::HostCall& call) override {
    if (!model::is_annotation(call.site->kind)) add(calls_, *call.site, call.start);
  }

  void host_sample(const model::HostSample& sample) override { last_seen.host_sample(sample); }

  LastSeen last_seen;
  std::vector<Open> commands() const { return oldest_first(commands_); }
  std::vector<Open> calls() const { return oldest_first(calls_); }

 private:
  using Groups = std::map<size_t, Open>;

  static void add(Groups& groups, const model::Site& site, Time since) {
    Open& open = groups[site.index];
    open = {&site, open.count + 1, std::max(open.oldest, site.process->end - since)};
  }

  static std::vector<Open> oldest_first(const Groups& by_site) {
    std::map<std::pair<std::string_view, std::string>, Open> by_line;
    for (const auto& [index, each] : by_site) {
      Open& open = by_line[{*each.site->name, each.site->source_line()}];
      open = {each.site, open.count + each.count, std::max(open.oldest, each.oldest)};
    }
    std::vector<Open> all;
    all.reserve(by_line.size());
    for (const auto& [key, open] : by_line) all.push_back(open);
    std::ranges::stable_sort(all, std::greater(), &Open::oldest);
    return all;
  }

  Groups commands_, calls_;
};

}  // namespace

void Counts::add(const Counts& more) {
  *this = {calls + more.calls, timed + more.timed, left_out + more.left_out, bytes + more.bytes,
           saturating_add(time, more.time)};
}

Time Counts::estimated_time() const {
  if (left_out == 0 || timed == 0) return time;
  const double scale = static_cast<double>(timed + left_out) / static_cast<double>(timed);
  return static_cast<Time>(std::min<double>(static_cast<double>(time) * scale, model::kLongestRun));
}

void SnapshotTaker::Occupied::add(const model::Command& command) {
  const model::Site& site = *command.site;
  (site.communicates ? exchanges : computes(site) ? kernels : transfers).add(command.start, command.end());
}

Time SnapshotTaker::Occupied::busy(Time from, Time until) {
  model::IntervalSet past;
  past.add(0, from);
  for (model::IntervalSet* set : {&kernels, &exchanges, &transfers}) *set = set->without(past);
  return kernels.length_within(from, until) +
         transfers.without(exchanges).without(kernels).length_within(from, until);
}

void SnapshotTaker::command(const model::Command& command) {
  const model::Site& site = *command.site;
  const bool is_timed = command.status == Status::ok;
  const Counts one{1, is_timed, command.status == Status::untimed && site.sampled,
                   model::is_copy(site.kind) ? command.shape.bytes : 0, command.duration};
  Named& named = *name_of_site_.get(site, [&] { return &names_[site.name]; });
  named.site = &site;
  named.total.add(one);
  Occupied& occupied = occupied_[command.device().index];

  const Time time = is_timed ? command.end() : command.call_start;
  if (time < since_ || time == model::kNoTime) return;
  named.by_tick[time / kTick].add(one);
  if (is_timed) occupied.add(command);
}

void SnapshotTaker::overwritten(const model::Overwritten& totals) {
  const model::Site& site = *totals.site;
  const uint64_t calls = std::accumulate(totals.commands.begin(), totals.commands.end(), uint64_t{0});
  if (calls == 0) return;
  Named& named = names_[site.name];
  named.site = &site;
  named.total.add({calls, totals.count(Status::ok), totals.left_out(),
                   model::is_copy(site.kind) ? totals.bytes : 0, totals.time});
}

void SnapshotTaker::memory(const MemoryChange& change) {
  Memory& memory = memory_[change.device->index];
  memory.by_process[change.process].add(change);
  if (change.bytes > 0 && change.error == 0)
    memory.last_allocation = std::max(memory.last_allocation, change.time);
}

// A process that has ended holds nothing. Once all have, this is what `memory --at end` gives.
DeviceMemory SnapshotTaker::held_now(const Memory& memory, const input::LiveRun& run) {
  DeviceMemory sum{memory.by_process.begin()->second.device};
  const bool is_over = run.is_over();
  for (input::LiveRun::Member* member : run.members()) {
    const auto own = memory.by_process.find(&member->log.process());
    if (own == memory.by_process.end()) continue;
    const bool counts = is_over ? own->first->end >= memory.last_allocation : !member->is_over();
    for (size_t level = 0; level < sum.levels.size(); ++level) {
      sum.levels[level].is_used |= own->second.levels[level].is_used;
      if (counts)
        sum.levels[level].now = saturating_add(sum.levels[level].now, own->second.levels[level].now);
    }
  }
  return sum;
}

Snapshot SnapshotTaker::update(input::LiveRun& run) {
  if (beginnings_ != run.beginnings()) *this = {};
  beginnings_ = run.beginnings();
  const auto whole_until = [&] {
    return run.is_over() ? run.now() : std::max<Time>(run.now() / kTick - 1, 0) * kTick;
  };
  since_ = std::max<Time>(whole_until() - kWindow, 0) / kTick * kTick;
  run.read(*this);
  const Time until = whole_until();
  since_ = std::max<Time>(until - kWindow, 0) / kTick * kTick;
  for (input::LiveRun::Member* member : run.members())
    since_ = std::min(std::max(since_, (member->log.detail_from() + kTick - 1) / kTick * kTick), until);

  Snapshot snapshot{.model = &run.model(), .now = run.now(), .window = until - since_};
  for (input::LiveRun::Member* member : run.members()) {
    snapshot.processes.push_back({&member->log.process(), member->state});
    snapshot.dropped += member->log.dropped();
    snapshot.damaged_chunks += member->log.reader().damage().chunks;
  }
  for (auto& [name, named] : names_) {
    named.by_tick.erase(named.by_tick.begin(), named.by_tick.lower_bound(since_ / kTick));
    Snapshot::Row row{.site = named.site, .total = named.total};
    for (const auto& [tick, counts] : named.by_tick) {
      if (run.is_over() || tick < until / kTick) row.recent.add(counts);
    }
    snapshot.recent.add(row.recent);
    snapshot.total.add(row.total);
    snapshot.rows.push_back(row);
  }
  std::ranges::sort(snapshot.rows, {}, [](const Snapshot::Row& row) {
    return std::tuple(-row.recent.estimated_time(), -row.total.estimated_time(),
                      std::string_view(*row.site->name));
  });
  for (auto& [index, occupied] : occupied_)
    snapshot.devices.push_back({&run.model().devices[index], occupied.busy(since_, until)});
  for (const auto& [index, memory] : memory_) snapshot.memory.push_back(held_now(memory, run));
  OpenGatherer open;
  run.visit_open(open);
  snapshot.in_flight = open.commands();
  snapshot.open_calls = open.calls();
  snapshot.threads = open.last_seen.threads();
  return snapshot;
}

}  // namespace clprof::analysis
