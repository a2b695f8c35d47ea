#include "analysis/communication/stuck_kernels.hpp"

#include <algorithm>

namespace clprof::analysis {

void StuckKernels::add(const model::Collective& collective, uint32_t rank) {
  if (collective.group == 0) return;
  Communicator& communicator = communicators_[collective.group];
  communicator.members.insert(rank);
  communicator.devices.insert(collective.site->queue->device);
  if (collective.number == 0) return;
  const bool is_replay = collective.replay != 0;
  const uint64_t count = is_replay ? collective.replay : collective.number;
  Sequence& sequence = communicator.sequences[{collective.communicator, is_replay ? collective.number : 0}];
  Sequence::Progress& progress = sequence.progress[rank];
  if (count > progress.launched)
    progress = {count, progress.finished, collective.site->graph, collective.call};
  if (collective.end != model::kNoTime) {
    progress.finished = std::max(progress.finished, count);
  } else if (collective.start != model::kNoTime) {
    auto& [first, ranks] = sequence.unfinished[count];
    if (collective.launched <= first.launched) first = collective;
    ranks.insert(rank);
  }
}

void StuckKernels::add(const model::Command& command, uint32_t rank) {
  const model::Site& site = *command.site;
  if (site.graph != 0) {
    uint64_t& latest = latest_replay_[{rank, site.graph}];
    latest = std::max(latest, command.launch);
  } else if (command.status == model::Status::unfinished &&
             site.call->find("GraphLaunch") != std::string::npos) {
    with_unfinished_graph_.insert(rank);
  }
}

// How many of the sequence each member has launched, for the members whose logs would show a later launch.
std::map<uint32_t, uint64_t> StuckKernels::launches_in(const Sequence& sequence,
                                                       const Communicator& communicator,
                                                       const Processes& processes) const {
  const bool is_in_graph = sequence.unfinished.begin()->second.first.replay != 0;
  std::map<uint32_t, uint64_t> launches;
  for (const auto& [rank, process] : processes) {
    // A member is known only by its launches. But NCCL launches no kernel for a communicator of one device.
    const bool is_member =
        communicator.members.contains(rank) || (process->world_size == 2 && communicator.devices.size() == 1);
    const bool has_stopped_recording =
        !process->recorded.empty() && process->recorded.back().second != model::kNoTime;
    if (!is_member || has_stopped_recording || (is_in_graph && with_unfinished_graph_.contains(rank)))
      continue;
    const auto known = sequence.progress.find(rank);
    const Sequence::Progress progress =
        known != sequence.progress.end() ? known->second : Sequence::Progress();
    const auto replay = latest_replay_.find({rank, progress.graph});
    launches[rank] = progress.launched + (replay != latest_replay_.end() && replay->second > progress.launch);
  }
  return launches;
}

std::optional<StuckKernels::Suspect> StuckKernels::suspect_in(const Sequence& sequence,
                                                              const std::map<uint32_t, uint64_t>& launches) {
  uint64_t launched_by_all = UINT64_MAX, finished_by_any = 0;
  for (const auto& [rank, launched] : launches) launched_by_all = std::min(launched_by_all, launched);
  for (const auto& [rank, progress] : sequence.progress)
    finished_by_any = std::max(finished_by_any, progress.finished);

  const auto& unfinished = sequence.unfinished;
  auto found = unfinished.upper_bound(launched_by_all);
  const bool has_absent = found != unfinished.end();
  if (!has_absent) found = unfinished.upper_bound(finished_by_any);
  // Others have left them all, so at most the last can be waiting still.
  if (found == unfinished.end()) --found;

  const auto& [first, ranks] = found->second;
  StuckCollective stuck{.site = first.site,
                        .number = first.number,
                        .last_number = has_absent ? first.number : unfinished.rbegin()->second.first.number,
                        .replay = first.replay,
                        .is_numbered_among_all_to_alls = first.communicator != 0,
                        .ranks = first.ranks};
  for (const uint32_t rank : ranks) {
    if (sequence.progress.at(rank).finished <= found->first) stuck.inside.push_back(rank);
  }
  for (const auto& [rank, launched] : launches) {
    if (launched < found->first) stuck.absent.push_back({rank});
  }
  if (stuck.inside.empty()) return std::nullopt;
  return Suspect{std::move(stuck), first.launched, first.group};
}

std::vector<StuckCollective> StuckKernels::result(const Processes& processes) const {
  std::vector<Suspect> suspects;
  for (const auto& [group, communicator] : communicators_) {
    for (const auto& [key, sequence] : communicator.sequences) {
      if (sequence.unfinished.empty()) continue;
      if (auto suspect = suspect_in(sequence, launches_in(sequence, communicator, processes)))
        suspects.push_back(std::move(*suspect));
    }
  }
  std::ranges::stable_sort(
      suspects, {}, [](const Suspect& each) { return std::pair(each.stuck.absent.empty(), each.launched); });

  std::vector<StuckCollective> all;
  std::set<uint64_t> named_groups;
  std::set<uint32_t> explained;  // a missing rank accounts for all the unfinished kernels of these
  for (auto& [stuck, launched, group] : suspects) {
    const bool is_explained = stuck.absent.empty() && std::ranges::includes(explained, stuck.inside);
    if (is_explained || !named_groups.insert(group).second) continue;
    if (!stuck.absent.empty()) explained.insert(stuck.inside.begin(), stuck.inside.end());
    all.push_back(std::move(stuck));
  }
  return all;
}

}  // namespace clprof::analysis
