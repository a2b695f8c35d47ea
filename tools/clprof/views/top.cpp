#include "views/top.hpp"

#include <fmt/format.h>

#include "analysis/summary/groups.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::ActivitySnapshot;
using Open = ActivitySnapshot::Open;
using trace::LiveRun;

constexpr std::array<const char*, 4> kStates{"running", "silent", "gone", "ended"};
constexpr size_t kLongestLiveName = 80;

std::string name_of(const trace::Site& site) {
  return ellipsized(printable(trace::shorten(*site.name)), kLongestLiveName);
}
std::string line_of(const trace::Site& site) { return printable(trace::file_name(site.source_line())); }
std::string rate(double per_second) {
  return per_second < 100 ? fmt::format("{:.1f}", per_second) : format_count(std::llround(per_second));
}

struct Losses {
  uint64_t dropped = 0;
  uint64_t damaged_chunks = 0;
};

Losses losses_of(const LiveRun& run) {
  Losses losses;
  for (LiveRun::Member* member : run.members()) {
    losses.dropped += member->log.dropped();
    losses.damaged_chunks += member->log.tail().damaged_chunks();
  }
  return losses;
}

std::string who(const LiveRun& run) {
  const std::vector<LiveRun::Member*> members = run.members();
  if (members.empty()) return "no process has that rank";
  if (members.size() == 1) {
    LiveRun::Member& only = *members.front();
    const trace::Process& process = only.log.process();
    return fmt::format("pid {} {}: {}", process.pid, kStates[static_cast<size_t>(only.state)],
                       printable(process.command));
  }
  std::array<size_t, kStates.size()> counts{};
  for (const LiveRun::Member* member : members) ++counts[static_cast<size_t>(member->state)];
  std::vector<std::string> parts;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) parts.push_back(fmt::format("{} {}", counts[i], kStates[i]));
  }
  return fmt::format("{} processes: {}", members.size(), fmt::join(parts, ", "));
}

std::string overview(const LiveRun& run, const ActivitySnapshot& activity, const Terminal& terminal,
                     size_t most_devices) {
  const auto one_line = [&](const std::string& text) {
    return terminal.width != 0 ? ellipsized(text, terminal.width) : text;
  };
  uint64_t in_flight = 0;
  for (const Open& open : activity.in_flight) in_flight += open.count;
  std::string text =
      terminal.bold(one_line(fmt::format("{}  {}", format_duration(activity.now), who(run)))) + "\n";
  text +=
      wrapped(fmt::format("Last {}: {} commands/s, {}/s copied. In all: {}, {} in flight.",
                          format_duration(activity.window), rate(activity.per_second(activity.recent.calls)),
                          format_bytes(activity.per_second(activity.recent.bytes)),
                          counted(activity.total.calls + in_flight, "command"), format_count(in_flight)),
              terminal);
  for (size_t i = 0; i < std::min(activity.devices.size(), most_devices); ++i) {
    const double share = activity.share(activity.devices[i].busy);
    const std::string bar = share_bar(share, terminal);
    text += one_line(fmt::format(
                "Busy {}{:5.1f}% {}{}  {}", activity.recent.left_out != 0 ? "at least " : "", 100 * share,
                bar, std::string(display_width(share_bar(1, terminal)) - display_width(bar), ' '),
                printable(analysis::device_title(run.model(), *activity.devices[i].device)))) +
            "\n";
  }
  if (activity.devices.size() > most_devices)
    text += fmt::format("({} more devices)\n", activity.devices.size() - most_devices);
  if (const auto [dropped, damaged] = losses_of(run); dropped != 0 || damaged != 0) {
    text += wrapped(fmt::format("Not shown: {} dropped, {} damaged.", counted(dropped, "command"),
                                counted(damaged, "chunk")),
                    terminal);
  }
  return text;
}

// A table that is cut says so in its last row.
std::string table_of(std::vector<TableColumn> columns, const auto& rows, size_t most,
                     const Terminal& terminal, auto&& cells_of) {
  if (rows.empty()) return "";
  const size_t shown = rows.size() <= most ? rows.size() : std::max<size_t>(most, 2) - 1;
  for (size_t i = 0; i < shown; ++i) add_row(columns, cells_of(rows[i]));
  return "\n" + render_table(std::move(columns), terminal) +
         (shown < rows.size() ? fmt::format("({} more)\n", format_count(rows.size() - shown)) : "");
}

std::string open_table(const char* title, const std::vector<Open>& rows, bool are_calls, size_t most,
                       const Terminal& terminal) {
  return table_of({{.title = title, .is_left_aligned = true, .shrinks_to = 20},
                   {.title = "Count", .expendable = 2},
                   {.title = "Oldest"},
                   {.title = "Source", .is_left_aligned = true, .expendable = 1, .shrinks_to = 20}},
                  rows, most, terminal, [&](const Open& open) -> std::vector<std::string> {
                    return {are_calls ? printable(*open.site->call) : name_of(*open.site),
                            format_count(open.count), format_duration(open.oldest), line_of(*open.site)};
                  });
}

std::string hottest_table(const ActivitySnapshot& activity, size_t most, const Terminal& terminal) {
  return table_of(
      {{.title = "Hottest", .is_left_aligned = true, .shrinks_to = 20},
       {.title = "Share"},
       {.is_left_aligned = true, .expendable = 6},
       {.title = "Calls/s", .expendable = 1},
       {.title = "Mean", .expendable = 2},
       {.title = "Calls", .expendable = 5},
       {.title = "Total", .expendable = 3},
       {.title = "Source", .is_left_aligned = true, .expendable = 4, .shrinks_to = 20}},
      activity.rows, most, terminal, [&](const ActivitySnapshot::Row& row) -> std::vector<std::string> {
        const auto& [site, recent, total] = row;
        const double share = activity.share(recent.estimated_time());
        return {name_of(*site),
                fmt::format("{}{:.1f}%", recent.left_out != 0 ? "~" : "", 100 * share),
                share_bar(share, terminal),
                rate(activity.per_second(recent.calls)),
                recent.timed != 0
                    ? format_duration(static_cast<double>(recent.time) / static_cast<double>(recent.timed))
                    : "-",
                format_count(total.calls),
                (total.left_out != 0 ? "~" : "") + format_duration(total.estimated_time()),
                line_of(*site)};
      });
}

Json as_json(const std::vector<Open>& all) {
  Json list = Json::array();
  for (const Open& open : all) {
    list.push_back({{"name", *open.site->name},
                    {"call", *open.site->call},
                    {"source", open.site->source_line()},
                    {"count", open.count},
                    {"oldest_ns", open.oldest}});
  }
  return list;
}

}  // namespace

std::string activity_as_text(const LiveRun& run, const ActivitySnapshot& activity, const Terminal& terminal,
                             size_t height) {
  const size_t most = std::max<size_t>(height / 6, 2);
  const std::string above = overview(run, activity, terminal, most);
  const std::string below = open_table("In flight", activity.in_flight, false, most, terminal) +
                            open_table("Host is in", activity.open_calls, true, most / 2, terminal);
  const size_t taken = std::ranges::count(above + below, '\n') + 2;
  return above + hottest_table(activity, height - std::min(taken, height), terminal) + below;
}

Json activity_as_json(const LiveRun& run, const ActivitySnapshot& activity) {
  Json processes = Json::array(), devices = Json::array(), rows = Json::array();
  for (LiveRun::Member* member : run.members()) {
    const trace::Process& process = member->log.process();
    processes.push_back({{"host", process.host},
                         {"pid", process.pid},
                         {"rank", or_null(process.rank)},
                         {"state", kStates[static_cast<size_t>(member->state)]}});
  }
  for (const auto& [device, busy] : activity.devices)
    devices.push_back({{"name", analysis::device_title(run.model(), *device)}, {"busy_ns", busy}});
  for (const auto& [site, recent, total] : activity.rows) {
    rows.push_back({{"name", *site->name},
                    {"source", site->source_line()},
                    {"recent_calls", recent.calls},
                    {"recent_ns", recent.estimated_time()},
                    {"calls", total.calls},
                    {"total_ns", total.estimated_time()},
                    {"estimated", total.left_out != 0}});
  }
  const auto [dropped, damaged] = losses_of(run);
  return {{"now_ns", activity.now},
          {"window_ns", activity.window},
          {"processes", processes},
          {"commands_per_second", activity.per_second(activity.recent.calls)},
          {"bytes_per_second", activity.per_second(activity.recent.bytes)},
          {"devices", devices},
          {"rows", rows},
          {"in_flight", as_json(activity.in_flight)},
          {"open_calls", as_json(activity.open_calls)},
          {"dropped", dropped},
          {"damaged_chunks", damaged}};
}

}  // namespace clprof::cli
