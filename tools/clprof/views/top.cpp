#include "views/top.hpp"

#include <fmt/format.h>
#include <cmath>

#include "analysis/host/last_seen.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::Snapshot;
using Open = Snapshot::Open;
using input::LiveRun;

constexpr size_t kLongestLiveName = 80;

std::string name_of(const model::Site& site) { return printable(site.brief_name()); }
std::string line_of(const model::Site& site) { return printable(model::file_name(site.source_line())); }
std::string rate(double per_second) {
  return per_second < 100 ? fmt::format("{:.1f}", per_second) : format_count(std::llround(per_second));
}

std::string who(const std::vector<Snapshot::Member>& members) {
  if (members.empty()) return "no process has that rank";
  if (members.size() == 1) {
    const auto& [process, state] = members.front();
    return fmt::format("pid {} {}: {}", process->pid, LiveRun::to_string(state), printable(process->command));
  }
  std::map<LiveRun::State, size_t> counts;
  for (const auto& [process, state] : members) ++counts[state];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", count, LiveRun::to_string(state)));
  return fmt::format("{} processes: {}", members.size(), fmt::join(parts, ", "));
}

std::string overview(const Snapshot& snapshot, const Terminal& terminal, size_t most_devices) {
  const auto one_line = [&](const std::string& text) {
    return terminal.width != 0 ? ellipsized(text, terminal.width) : text;
  };
  uint64_t in_flight = 0;
  for (const Open& open : snapshot.in_flight) in_flight += open.count;
  std::string text =
      terminal.bold(one_line(fmt::format("{}  {}", format_duration(snapshot.now), who(snapshot.processes)))) +
      "\n";
  text +=
      wrapped(fmt::format("Last {}: {} commands/s, {}/s copied. In all: {}, {} in flight.",
                          format_duration(snapshot.window), rate(snapshot.per_second(snapshot.recent.calls)),
                          format_bytes(snapshot.per_second(snapshot.recent.bytes)),
                          counted(snapshot.total.calls + in_flight, "command"), format_count(in_flight)),
              terminal);
  for (size_t i = 0; i < std::min(snapshot.devices.size(), most_devices); ++i) {
    const double share = snapshot.share(snapshot.devices[i].busy);
    const std::string bar = share_bar(share, terminal);
    text += one_line(fmt::format("Busy {}{:5.1f}% {}{}  {}", snapshot.recent.left_out != 0 ? "at least " : "",
                                 100 * share, bar,
                                 std::string(display_width(share_bar(1, terminal)) - display_width(bar), ' '),
                                 printable(snapshot.model->title_of(*snapshot.devices[i].device)))) +
            "\n";
  }
  for (size_t i = 0; i < std::min(snapshot.memory.size(), most_devices); ++i) {
    const analysis::DeviceMemory& memory = snapshot.memory[i];
    text += one_line(fmt::format("Memory {}  {}", memory.describe(&analysis::DeviceMemory::Amount::now),
                                 printable(snapshot.model->title_of(*memory.device)))) +
            "\n";
  }
  if (snapshot.devices.size() > most_devices)
    text += fmt::format("({} more devices)\n", snapshot.devices.size() - most_devices);
  if (snapshot.dropped != 0 || snapshot.damaged_chunks != 0) {
    text += wrapped(fmt::format("Not shown: {} dropped, {} damaged.", counted(snapshot.dropped, "command"),
                                counted(snapshot.damaged_chunks, "chunk")),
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
  return table_of(
      {{.title = title, .is_left_aligned = true, .shrinks_to = 20},
       {.title = "Count", .expendable = 2},
       {.title = "Oldest"},
       {.title = "Source", .is_left_aligned = true, .expendable = 1, .shrinks_to = 20, .keeps_end = true}},
      rows, most, terminal, [&](const Open& open) -> std::vector<std::string> {
        return {are_calls ? printable(*open.site->call) : name_of(*open.site), format_count(open.count),
                format_duration(open.oldest), line_of(*open.site)};
      });
}

std::string threads_table(const std::vector<model::HostSample>& threads, size_t most,
                          const Terminal& terminal) {
  return table_of({{.title = "Thread", .is_left_aligned = true},
                   {.title = "Rank"},
                   {.title = "State", .is_left_aligned = true, .expendable = 1},
                   {.title = "Function", .is_left_aligned = true, .expendable = 2, .shrinks_to = 20},
                   {.title = "Calling", .is_left_aligned = true, .expendable = 3, .shrinks_to = 20},
                   {.title = "Source", .is_left_aligned = true, .shrinks_to = 20, .keeps_end = true}},
                  threads, most, terminal, [](const model::HostSample& sample) -> std::vector<std::string> {
                    const model::HostStack& stack = *sample.stack;
                    const model::Frame* const frame = stack.users_frame();
                    const auto name = [](const std::string* text) {
                      return text ? ellipsized(printable(*text), kLongestLiveName) : "";
                    };
                    return {std::to_string(sample.thread),
                            stack.process->rank ? std::to_string(*stack.process->rank) : "",
                            std::string(model::in_words(sample.state)),
                            name(frame ? symbols::function_around(*frame).function : nullptr),
                            name(stack.library_call),
                            frame ? printable(model::file_name(frame->source())) : ""};
                  });
}

std::string hottest_table(const Snapshot& snapshot, size_t most, const Terminal& terminal) {
  return table_of(
      {{.title = "Hottest", .is_left_aligned = true, .shrinks_to = 20},
       {.title = "Share"},
       {.is_left_aligned = true, .expendable = 6},
       {.title = "Calls/s", .expendable = 1},
       {.title = "Mean", .expendable = 2},
       {.title = "Calls", .expendable = 5},
       {.title = "Total", .expendable = 3},
       {.title = "Source", .is_left_aligned = true, .expendable = 4, .shrinks_to = 20, .keeps_end = true}},
      snapshot.rows, most, terminal, [&](const Snapshot::Row& row) -> std::vector<std::string> {
        const auto& [site, recent, total] = row;
        const double share = snapshot.share(recent.estimated_time());
        return {name_of(*site),
                fmt::format("{}{:.1f}%", recent.left_out != 0 ? "~" : "", 100 * share),
                share_bar(share, terminal),
                rate(snapshot.per_second(recent.calls)),
                recent.timed != 0
                    ? format_duration(static_cast<double>(recent.time) / static_cast<double>(recent.timed))
                    : "-",
                format_count(total.calls),
                (total.left_out != 0 ? "~" : "") + format_duration(total.estimated_time()),
                line_of(*site)};
      });
}

}  // namespace

std::string as_text(const Snapshot& snapshot, const Terminal& terminal, size_t height) {
  const size_t most = std::max<size_t>(height / 6, 2);
  const std::string above = overview(snapshot, terminal, most);
  const std::string below = open_table("In flight", snapshot.in_flight, false, most, terminal) +
                            open_table("Host is in", snapshot.open_calls, true, most / 2, terminal) +
                            threads_table(snapshot.threads, most, terminal);
  const size_t taken = std::ranges::count(above + below, '\n') + 2;
  return above + hottest_table(snapshot, height - std::min(taken, height), terminal) + below;
}

}  // namespace clprof::cli
