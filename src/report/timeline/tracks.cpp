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

struct Row {
  std::vector<TrackKey> keys;
  Time busy = 0;
  size_t place = 0;    // among its process's rows of its type, the busiest first
  size_t process = 0;  // the process's place in `both_ends_first`

  const TrackKey& key() const { return keys.front(); }
};

// A track is short-lived if it lasts under a quarter as long as all those of its process and type together.
std::vector<Row> rows_of(const model::Model& model, const Census& census) {
  constexpr Time kShortLife = 4;
  constexpr ptrdiff_t kFewestToShare = 3;
  using Like = std::tuple<size_t, TrackType, size_t>;
  std::map<Like, std::vector<Census::Track>> alike;
  for (const auto& [packed, track] : census.tracks()) {
    const auto& [process, type, id] = track.key;
    alike[{process->index, type, type == TrackType::queue ? model.queues[id].device->index : 0}].push_back(
        track);
  }
  std::vector<Row> rows;
  for (auto& [like, tracks] : alike) {
    std::ranges::sort(tracks, {}, [](const auto& each) { return std::pair(each.from, each.key.id); });
    const Time life = std::ranges::max(tracks, {}, &Census::Track::until).until - tracks.front().from;
    const auto is_short_lived = [&](const Census::Track& each) {
      return each.until - each.from < life / kShortLife &&
             (each.key.type == TrackType::queue || each.key.id != each.key.process->pid);
    };
    const bool are_many = std::ranges::count_if(tracks, is_short_lived) >= kFewestToShare;
    std::multimap<Time, size_t> free_from;
    for (const Census::Track& track : tracks) {
      const auto& [key, busy, from, until] = track;
      const bool is_short = are_many && is_short_lived(track);
      const bool has_room = is_short && !free_from.empty() && free_from.begin()->first <= from;
      const size_t index = has_room ? free_from.extract(free_from.begin()).mapped() : rows.size();
      Row& row = has_room ? rows[index] : rows.emplace_back();
      row.keys.push_back(key);
      row.busy = saturating_add(row.busy, busy);
      if (is_short) free_from.emplace(until, index);
    }
  }
  return rows;
}

// The busiest and the idlest processes are the ones that show an imbalance.
std::map<size_t, size_t> both_ends_first(const std::vector<Row>& rows) {
  std::map<size_t, Time> device_time;
  for (const Row& row : rows) {
    Time& sum = device_time[row.key().process->index];
    if (row.key().type == TrackType::queue) sum = saturating_add(sum, row.busy);
  }
  std::vector<std::pair<size_t, Time>> order(device_time.begin(), device_time.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& each) { return each.second; });
  std::map<size_t, size_t> places;
  for (size_t i = 0; i < order.size(); ++i)
    places[order[i].first] = std::min(2 * i, 2 * (order.size() - 1 - i) + 1);
  return places;
}

// Those that most deserve a row come first.
std::vector<Row> ranked(std::vector<Row> rows, size_t most) {
  std::ranges::sort(rows, {}, [](const Row& each) { return std::pair(-each.busy, each.key().packed()); });
  const std::map<size_t, size_t> process_places = both_ends_first(rows);
  std::map<std::pair<size_t, TrackType>, size_t> seen;
  for (Row& row : rows) {
    row.place = seen[{row.key().process->index, row.key().type}]++;
    row.process = process_places.at(row.key().process->index);
  }
  std::ranges::stable_sort(rows, {}, [&](const Row& each) {
    return std::tuple(each.process / (most / kTracksPerProcess), each.place, each.process);
  });
  return rows;
}

auto display_order(const std::vector<TrackKey>& row) {
  const TrackKey& key = row.front();
  const model::Process& process = *key.process;
  return std::tuple(process.rank, process.index, key.type == TrackType::queue, row.size() > 1,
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
  for (Row& row : ranked(rows_of(model, census), most)) {
    if (rows_.size() < most) {
      rows_.push_back(std::move(row.keys));
    } else {
      needs_shared[static_cast<size_t>(row.key().type)] = true;
      merged_ += row.keys.size();
    }
  }
  std::ranges::sort(rows_, {}, display_order);
  for (size_t i = 0; i < rows_.size(); ++i) {
    for (const TrackKey& key : rows_[i]) indexes_[key.packed()] = static_cast<uint16_t>(i);
  }
  for (const TrackType type : {TrackType::ranges, TrackType::stacks, TrackType::calls, TrackType::queue}) {
    merged_uncounted_ = merged_uncounted_ || census.has_uncounted(type);
    if (!needs_shared[static_cast<size_t>(type)] && !census.has_uncounted(type)) continue;
    shared_[static_cast<size_t>(type)] = static_cast<uint16_t>(rows_.size());
    rows_.emplace_back();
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
  const std::vector<TrackKey>& keys = rows_[index];
  if (keys.empty()) {
    const size_t type = std::ranges::find(shared_, index) - shared_.begin();
    return {
        {"type", kTypeWords[type]}, {"group", "the rest"}, {"name", kSharedNames[type]}, {"shared", true}};
  }
  const auto& [process, type, id] = keys.front();
  Json json = {{"type", kTypeWords[static_cast<size_t>(type)]}, {"process", process->index}};
  json["group"] =
      (process->rank ? fmt::format("rank {}", *process->rank) : fmt::format("pid {}", process->pid)) +
      (has_several_hosts_ && !process->host.empty() ? " on " + label(process->host) : "");
  json["name"] = keys.size() == 1 ? name_of(keys.front())
                                  : counted(keys.size(), type == TrackType::queue ? "short-lived queue"
                                                                                  : "short-lived thread");
  if (type == TrackType::queue) json["device"] = label(model_.queues[id].device->label());
  if (type == TrackType::stacks && !process->is_traced) json["sample_ns"] = process->sample_period;
  return json;
}

std::string Tracks::name_of(const TrackKey& key) const {
  return key.type == TrackType::queue ? label(model_.queues[key.id].label())
                                      : thread_name(*key.process, key.id);
}

void Tracks::add_omissions(Omissions& omissions) const {
  if (merged_ == 0) return;
  omissions.push_back(fmt::format(
      "The timeline has {} of its own for queues and threads; {}{} more share the last rows. "
      "--rank and --device choose others.",
      counted(std::ranges::count_if(rows_, [](const auto& keys) { return !keys.empty(); }), "row"),
      merged_uncounted_ ? "over " : "", format_count(merged_)));
}

}  // namespace clprof::report
