#include "input/clprof/edges/collectives.hpp"

#include <algorithm>

#include "input/collectives/operations.hpp"

namespace clprof::input {
namespace {

// All-to-alls that are made of sends and receives are numbered apart from their communicator's collectives.
constexpr uint64_t kSequenceOfAllToAlls = 1;

void name_operation(Collective& collective, const Site& kernel, const std::string* ranges) {
  static const std::string kName(kAllToAll);
  if (can_carry_out(kAllToAll, *kernel.name) && is_in_all_to_all(kernel.stack, ranges))
    collective.operation = &kName;
}

}  // namespace

void Collectives::record(const log::Entry& entry) {
  const auto record = entry.as<log::CollectiveRecord>();
  if (!record) return;
  Collective collective{.group = record->group,
                        .number = record->number,
                        .replay = record->replay,
                        .bytes = record->bytes,
                        .ranks = record->ranks};
  collective.communicator = record->communicator;
  if (record->call != 0)
    return void(by_call_.emplace(record->call, Transfers{collective, record->with_peer}));
  std::shared_ptr<Transfers>& transfers = by_thread_[entry.thread];
  if (transfers && transfers->devices.empty()) {
    transfers->first.bytes += collective.bytes;
    transfers->with_peer = std::min(transfers->with_peer, record->with_peer);
    ++transfers->count;
  } else {
    transfers = std::make_shared<Transfers>(Transfers{collective, record->with_peer});
  }
}

void Collectives::launch_entered(uint32_t thread, const std::string* ranges) {
  if (const auto found = by_thread_.find(thread); found != by_thread_.end()) found->second->ranges = ranges;
}

// Each all-to-all sends to every rank and receives from it, the rank itself included. Other messages add to
// the counts of some peers, but not to the rank's own, so the lowest count is of all-to-alls alone.
Collective Collectives::carried_out(const Transfers& transfers, const Site& kernel) {
  Collective collective = transfers.first;
  name_operation(collective, kernel, transfers.ranges);
  if (collective.operation && transfers.with_peer != 0) {
    collective.communicator = kSequenceOfAllToAlls;
    collective.number = transfers.with_peer / 2 + 1;
  }
  return collective;
}

void Collectives::match(const HostCall& call) {
  if (log::is_command(call.site->kind)) {
    if (call.site->kind == Kind::kernel && call.error == 0) match_launch(call);
  } else if (auto node = by_call_.extract(call.id)) {
    Collective& collective = node.mapped().first;
    collective.site = call.site;
    collective.call = call.id;
    collective.thread = call.thread;
    collective.start = call.start;
    collective.end = call.end;
    visitor_.collective(collective);
  }
}

// With one rank, NCCL launches no kernel of its own. One that is captured has its record at each replay.
void Collectives::match_launch(const HostCall& call) {
  const auto found = by_thread_.find(call.thread);
  if (found == by_thread_.end()) return;
  Transfers& transfers = *found->second;
  const Device* const device = call.site->queue->device;
  const bool is_theirs =
      call.site->communicates && call.call_id != 0 && std::ranges::count(transfers.devices, device) == 0;
  if (is_theirs) {
    transfers.devices.push_back(device);
    Collective collective = carried_out(transfers, *call.site);
    collective.number = number_on(device, collective);
    launches_[call.id] = {found->second, collective};
  }
  if (!is_theirs || transfers.devices.size() == transfers.count) by_thread_.erase(found);
}

// The log's number includes the collectives from before recording began. But it counts those of all the
// process's devices together, since they share the communicator's id.
uint64_t Collectives::number_on(const Device* device, const Collective& collective) {
  if (collective.number == 0) return 0;
  std::map<const Device*, uint64_t>& counts = launched_[{collective.group, collective.communicator}];
  const uint64_t count = ++counts[device];
  return counts.size() == 1 ? collective.number : count;
}

Collective Collectives::take_for(const Command& kernel) {
  const uint64_t id = kernel.launch;
  if (const auto launch = launches_.extract(id)) {
    auto& [transfers, collective] = launch.mapped();
    collective.bytes /= transfers->devices.size();
    return collective;
  }
  // Of a graph's kernels, those that have bytes each follow a record.
  const auto replayed = by_call_.lower_bound(id);
  if (kernel.shape.bytes == 0 || replayed == by_call_.end() || replayed->first != id) {
    Collective unannounced{.bytes = kernel.shape.bytes};
    name_operation(unannounced, *kernel.site, kernel.ranges);
    return unannounced;
  }
  return carried_out(by_call_.extract(replayed).mapped(), *kernel.site);
}

void Collectives::kernel(Command& command) {
  Collective collective = take_for(command);
  command.shape.bytes = collective.bytes;
  const bool has_run = command.status == Status::ok;
  if (!has_run && (command.status == Status::failed || command.call_start == kNoTime)) return;
  collective.site = command.site;
  collective.thread = command.thread;
  collective.call = command.launch;
  collective.launched = command.call_start;
  // One whose times were lost has neither a start nor an end. It still shows that its rank came.
  collective.start = has_run                                ? command.start
                     : command.status == Status::unfinished ? command.call_start
                                                            : kNoTime;
  collective.end = has_run ? command.end() : kNoTime;
  visitor_.collective(collective);
}

}  // namespace clprof::input
