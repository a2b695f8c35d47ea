#include "report/timeline/tracks.hpp"

#include <fmt/core.h>

#include <map>

#include "support/units.hpp"

namespace clprof::report {
namespace {

constexpr std::array<const char*, kTrackTypes> kTypeWords{"ranges", "stacks", "calls", "queue"};
constexpr std::array<const char*, kTrackTypes> kSharedNames{"other ranges", "other stacks", "other threads",
                                                            "other queues"};
constexpr size_t kLongestLabel = 100;
// A process is worth showing only with a few of its tracks.
constexpr size_t kTracksPerProcess = 4;

struct Candidate {
  TrackKey key;
  size_t place = 0;    // among its process's tracks of its type, the busiest first
  size_t process = 0;  // the process's place in `both_ends_first`
};

// The busiest and the idlest processes are the ones that show an imbalance.
std::map<size_t, size_t> both_ends_first(const std::vector<Census::Track>& tracks) {
  std::map<size_t, Time> device_time;
  for (const auto& [key, busy] : tracks) {
    Time& sum = device_time[key.process->index];
    if (key.type == TrackType::queue) sum = saturating_add(sum, busy);
  }
  std::vector<std::pair<size_t, Time>> order(device_time.begin(), device_time.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& each) { return each.second; });
  std::map<size_t, size_t> places;
  for (size_t i = 0; i < order.size(); ++i)
    places[order[i].first] = std::min(2 * i, 2 * (order.size() - 1 - i) + 1);
  return places;
}

// Those that most deserve a row come first.
std::vector<Candidate> ranked(const Census& census, size_t most) {
  std::vector<Census::Track> tracks;
  tracks.reserve(census.tracks().size());
  for (const auto& [packed, track] : census.tracks()) tracks.push_back(track);
  std::ranges::sort(tracks, {}, [](const auto& each) { return std::pair(-each.busy, each.key.packed()); });
  const std::map<size_t, size_t> process_places = both_ends_first(tracks);
  std::map<std::pair<size_t, TrackType>, size_t> seen;
  std::vector<Candidate> candidates;
  candidates.reserve(tracks.size());
  for (const auto& [key, busy] : tracks)
    candidates.push_back(
        {key, seen[{key.process->index, key.type}]++, process_places.at(key.process->index)});
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& each) {
    return std::tuple(each.process / (most / kTracksPerProcess), each.place, each.process);
  });
  return candidates;
}

auto display_order(const TrackKey& key) {
  const model::Process& process = *key.process;
  return std::tuple(process.rank, process.index, key.type == TrackType::queue,
                    key.type == TrackType::queue || key.id != process.pid, key.id, key.type);
}

std::string label(std::string_view raw) { return text(raw.substr(0, kLongestLabel)); }

std::string thread_name(const model::Process& process, uint32_t thread) {
  if (thread == 0) return "unknown thread";
  if (const auto named = process.thread_names.find(thread); named != process.thread_names.end())
    return fmt::format("{} {}", label(named->second), thread);
  return thread == process.pid ? "main thread" : fmt::format("thread {}", thread);
}

}  // namespace

Tracks::Tracks(const model::Model& model, const Census& census, size_t most)
    : model_(model), has_several_hosts_(model.has_several_hosts()) {
  std::array<bool, kTrackTypes> needs_shared{};
  for (const Candidate& each : ranked(census, most)) {
    if (tracks_.size() < most) {
      tracks_.push_back(each.key);
    } else {
      needs_shared[static_cast<size_t>(each.key.type)] = true;
      ++merged_;
    }
  }
  std::ranges::sort(tracks_, {}, display_order);
  for (size_t i = 0; i < tracks_.size(); ++i) indexes_[tracks_[i].packed()] = static_cast<uint16_t>(i);
  for (const TrackType type : {TrackType::ranges, TrackType::stacks, TrackType::calls, TrackType::queue}) {
    merged_uncounted_ = merged_uncounted_ || census.has_uncounted(type);
    if (!needs_shared[static_cast<size_t>(type)] && !census.has_uncounted(type)) continue;
    shared_[static_cast<size_t>(type)] = static_cast<uint16_t>(tracks_.size());
    tracks_.push_back({.type = type});
  }
}

uint16_t Tracks::index_of(const TrackKey& key) {
  const auto type = static_cast<size_t>(key.type);
  Lookup& latest = latest_[type];
  if (latest.key != key.packed()) {
    const auto found = indexes_.find(key.packed());
    latest = {key.packed(), found != indexes_.end() ? found->second : shared_[type]};
  }
  return latest.index;
}

Json Tracks::describe(size_t index) const {
  const auto& [process, type, id] = tracks_[index];
  Json json = {{"type", kTypeWords[static_cast<size_t>(type)]}};
  if (!process) {
    json.update({{"group", "the rest"}, {"name", kSharedNames[static_cast<size_t>(type)]}, {"shared", true}});
    return json;
  }
  json["group"] =
      (process->rank ? fmt::format("rank {}", *process->rank) : fmt::format("pid {}", process->pid)) +
      (has_several_hosts_ && !process->host.empty() ? " on " + label(process->host) : "");
  if (type == TrackType::queue) {
    const model::Queue& queue = model_.queues[id];
    json["name"] = label(queue.label());
    json["device"] = label(queue.device->label());
  } else {
    json["name"] = thread_name(*process, id);
  }
  return json;
}

void Tracks::add_omissions(Omissions& omissions) const {
  if (merged_ == 0) return;
  omissions.push_back(
      fmt::format("The timeline has {} of its own for queues and threads; {}{} more share the last rows. "
                  "--rank and --device choose others.",
                  counted(indexes_.size(), "row"), merged_uncounted_ ? "over " : "", format_count(merged_)));
}

}  // namespace clprof::report
