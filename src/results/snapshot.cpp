// One frame of `clprof top`.
#include "analysis/live/snapshot.hpp"

#include <fmt/format.h>
#include <cmath>

#include "analysis/host/last_seen.hpp"
#include "results/shared.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::results {
namespace {

using namespace analysis;
using input::LiveRun;

std::string rate(double per_second) {
  return per_second < 100 ? fmt::format("{:.1f}", per_second) : format_count(std::llround(per_second));
}

std::string who(const std::vector<Snapshot::Member>& members) {
  if (members.empty()) return "no process has that rank";
  if (members.size() == 1) {
    const auto& [process, state] = members.front();
    return fmt::format("pid {} {}: {}", process->pid, LiveRun::to_string(state), process->command);
  }
  std::map<LiveRun::State, size_t> counts;
  for (const auto& [process, state] : members) ++counts[state];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", count, LiveRun::to_string(state)));
  return fmt::format("{} processes: {}", members.size(), fmt::join(parts, ", "));
}

void draw_overview(const Snapshot& snapshot, size_t most_devices, Text& text) {
  uint64_t in_flight = 0;
  for (const Snapshot::Open& open : snapshot.in_flight) in_flight += open.count;
  text.heading(fmt::format("{}  {}", format_duration(snapshot.now), who(snapshot.processes)));
  text.note(fmt::format("Last {}: {} commands/s, {}/s copied. In all: {}, {} in flight.",
                        format_duration(snapshot.window), rate(snapshot.per_second(snapshot.recent.calls)),
                        format_bytes(snapshot.per_second(snapshot.recent.bytes)),
                        counted(snapshot.total.calls + in_flight, "command"), format_count(in_flight)));
  for (size_t i = 0; i < std::min(snapshot.devices.size(), most_devices); ++i) {
    const double share = snapshot.share(snapshot.devices[i].busy);
    text.clipped(fmt::format("Busy {}{:5.1f}% {:<{}}  {}", snapshot.recent.left_out != 0 ? "at least " : "",
                             100 * share, share_bar(share, text.style()),
                             display_width(share_bar(1, text.style())),
                             snapshot.model->title_of(*snapshot.devices[i].device)));
  }
  for (size_t i = 0; i < std::min(snapshot.memory.size(), most_devices); ++i) {
    const DeviceMemory& memory = snapshot.memory[i];
    text.clipped(fmt::format("Memory {}  {}", memory.describe(&DeviceMemory::Amount::now),
                             snapshot.model->title_of(*memory.device)));
  }
  if (snapshot.devices.size() > most_devices)
    text.line(fmt::format("({} more devices)", snapshot.devices.size() - most_devices));
  if (snapshot.dropped != 0 || snapshot.damaged_chunks != 0) {
    text.note(fmt::format("Not shown: {} dropped, {} damaged.", counted(snapshot.dropped, "command"),
                          counted(snapshot.damaged_chunks, "chunk")));
  }
}

// A table that is cut says so in its last row.
template <class Row>
void draw_within(const Table<Row>& table, const std::vector<Row>& rows, size_t most, Text& text) {
  if (rows.empty()) return;
  const size_t shown = rows.size() <= most ? rows.size() : std::max<size_t>(most, 2) - 1;
  text.line();
  table.draw(text, std::span(rows).first(shown));
  if (shown < rows.size()) text.line(fmt::format("({} more)", format_count(rows.size() - shown)));
}

Table<Snapshot::Open> open_table(bool of_calls) {
  using R = Snapshot::Open;
  using enum Unit;
  Table<R> table;
  table.add(
      "name", of_calls ? "Host is in" : "In flight", text, [](auto& r) { return r.site->name; },
      {.shrinks_to = 20, .cell = [=](auto& r) { return of_calls ? *r.site->call : r.site->brief_name(); }});
  table.add("call", [](auto& r) { return r.site->call; });
  table.add("source", "Source", place, [](auto& r) { return r.site->source_line(); },
            {.before = kEnd, .expendable = 1});
  table.add("count", "Count", count, &R::count, {.expendable = 2});
  table.add("oldest_ns", "Oldest", duration, &R::oldest);
  return table;
}

Table<Snapshot::Row> hottest_table(const Snapshot& snapshot) {
  using R = Snapshot::Row;
  using enum Unit;
  const auto share = [&](const R& r) { return snapshot.share(r.recent.estimated_time()); };
  const auto mean = [](const R& r) {
    return r.recent.timed != 0 ? format_duration(static_cast<double>(r.recent.time) / r.recent.timed) : "-";
  };
  const auto estimate = [](const R& r) { return r.total.left_out != 0; };
  Table<R> table;
  table.add("name", "Hottest", text, [](auto& r) { return r.site->name; },
            {.shrinks_to = 20, .cell = [](auto& r) { return r.site->brief_name(); }});
  table.add("source", "Source", place, [](auto& r) { return r.site->source_line(); },
            {.before = kEnd, .expendable = 4});
  table.add("Share", percent, [=](auto& r) { return 100 * share(r); },
            {.is_estimate = [](auto& r) { return r.recent.left_out != 0; }});
  table.add("", bar, share, {.expendable = 6});
  table.add("Calls/s", figure, [&](auto& r) { return rate(snapshot.per_second(r.recent.calls)); },
            {.expendable = 1});
  table.add("Mean", figure, mean, {.expendable = 2});
  table.add("recent_calls", [](auto& r) { return r.recent.calls; });
  table.add("recent_ns", [](auto& r) { return r.recent.estimated_time(); });
  table.add("calls", "Calls", count, [](auto& r) { return r.total.calls; }, {.expendable = 5});
  table.add("total_ns", "Total", duration, [](auto& r) { return r.total.estimated_time(); },
            {.expendable = 3, .is_estimate = estimate});
  table.add("estimated", estimate);
  return table;
}

}  // namespace

Table<model::HostSample> threads_table() {
  using R = model::HostSample;
  using enum Unit;
  constexpr size_t kLongest = 80;
  const auto frame = [](const R& r) { return r.stack->users_frame(); };
  const auto stack = [](const R& r) {
    Json frames = Json::array();
    for (const model::Frame* each = r.stack->innermost; each; each = each->caller)
      frames.push_back({{"function", *each->function}, {"source", each->source()}});
    return frames;
  };
  Table<R> table;
  table.add("pid", [](auto& r) { return r.stack->process->pid; });
  table.add("rank", "Rank", figure, [](auto& r) { return r.stack->process->rank; }, {.before = "State"});
  table.add("thread", "Thread", text, &R::thread);
  table.add("state", "State", text, &R::state,
            {.expendable = 1, .cell = [](auto& r) { return model::in_words(r.state); }});
  table.add("source", "Source", place, [=](auto& r) { return frame(r) ? frame(r)->source() : ""; },
            {.before = kEnd});
  table.add("function", "Function", text,
            [=](auto& r) { return frame(r) ? symbols::plain_name(symbols::function_around(*frame(r))) : ""; },
            {.expendable = 2, .shrinks_to = 20, .longest = kLongest});
  table.add("call", "Calling", text,
            [](auto& r) { return r.stack->library_call ? *r.stack->library_call : ""; },
            {.expendable = 3, .shrinks_to = 20, .longest = kLongest});
  table.add("stack", stack);
  return table;
}

Text to_text(const Snapshot& snapshot, const Style& style, size_t height) {
  const size_t most = std::max<size_t>(height / 6, 2);
  Text text(style), below(style);
  draw_overview(snapshot, most, text);
  draw_within(open_table(false), snapshot.in_flight, most, below);
  draw_within(open_table(true), snapshot.open_calls, most / 2, below);
  draw_within(threads_table(), snapshot.threads, most, below);
  const size_t taken = std::ranges::count(text.str() + below.str(), '\n') + 2;
  draw_within(hottest_table(snapshot), snapshot.rows, height - std::min(taken, height), text);
  text.append(below);
  return text;
}

std::string to_json(const Snapshot& snapshot) {
  Json processes = Json::array(), devices = Json::array();
  for (const auto& [process, state] : snapshot.processes) {
    processes.push_back({{"host", process->host},
                         {"pid", process->pid},
                         {"rank", json_of(process->rank)},
                         {"state", input::LiveRun::to_string(state)}});
  }
  for (const auto& [device, busy] : snapshot.devices)
    devices.push_back({{"name", snapshot.model->title_of(*device)}, {"busy_ns", busy}});
  const auto memory_as_json = [&](const DeviceMemory& memory) -> Json {
    const auto& reserved = memory.at(model::MemoryLevel::reserved);
    return {{"name", snapshot.model->title_of(*memory.device)},
            {"bytes", memory.at(memory.main_level()).now},
            {"reserved_bytes", or_null(reserved.is_used, reserved.now)},
            {"host_bytes", memory.at(model::MemoryLevel::host).now}};
  };
  return dumped({{"now_ns", snapshot.now},
                 {"window_ns", snapshot.window},
                 {"processes", processes},
                 {"commands_per_second", snapshot.per_second(snapshot.recent.calls)},
                 {"bytes_per_second", snapshot.per_second(snapshot.recent.bytes)},
                 {"devices", devices},
                 {"memory", each_as_json(snapshot.memory, memory_as_json)},
                 {"rows", hottest_table(snapshot).json(snapshot.rows)},
                 {"in_flight", open_table(false).json(snapshot.in_flight)},
                 {"open_calls", open_table(true).json(snapshot.open_calls)},
                 {"threads", threads_table().json(snapshot.threads)},
                 {"dropped", snapshot.dropped},
                 {"damaged_chunks", snapshot.damaged_chunks}},
                true);
}

}  // namespace clprof::results
