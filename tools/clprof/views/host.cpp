#include "views/host.hpp"

#include <fmt/core.h>
#include <cmath>
#include <span>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/source_text.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::HostRow;
using model::Time;

// "80% blocked", for the largest state other than running. A row of held time has its state as its name.
std::string state_cell(const HostRow& row) {
  analysis::StateTimes others = row.states;
  others.times[static_cast<size_t>(model::ThreadState::running)] = 0;
  const model::ThreadState state = others.most_common();
  const double percent = percent_of(others.times[static_cast<size_t>(state)], row.total);
  return percent >= 10 && !is_held(state) ? fmt::format("{:.0f}% {}", percent, model::in_words(state)) : "";
}

std::string host_table(const analysis::HostSummary& summary, const Terminal& terminal, SummaryStyle style) {
  std::string title = summary.by;
  const bool is_by_line = title == "line";
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{
      {.title = title,
       .is_left_aligned = true,
       .shrinks_to = style.full_names ? 0U : 28,
       .keeps_end = is_by_line},
      {.title = "Calls", .expendable = 2},
      {.title = "Self"},
      {.title = "Total"},
      {.title = "Of wall"},
      {.is_left_aligned = true, .expendable = 6},
      {.title = "Device idle", .expendable = 1},
      {.title = "Samples", .expendable = 5},
      {.title = "State", .is_left_aligned = true, .expendable = 4},
      {.title = "Text", .is_left_aligned = true, .expendable = 3, .shrinks_to = 24}};
  const size_t shown = std::min(summary.rows.size(), style.all_rows ? SIZE_MAX : kUsualRows / 2);
  for (const HostRow& row : std::span(summary.rows).first(shown)) {
    const auto time_cell = [&](Time time) {
      if (time == 0) return std::string("-");
      return row.samples && row.states.most_common() != model::ThreadState::stopped
                 ? format_estimate(static_cast<double>(time), std::llround(static_cast<double>(*row.samples) *
                                                                           percent_of(time, row.total) / 100))
                 : format_duration(static_cast<double>(time));
    };
    const std::string name =
        printable(row.frame && !style.full_names ? without_folder(row.name, *row.frame->file) : row.name);
    const std::string line = is_by_line && row.frame ? symbols::source_text(*row.frame, *row.process) : "";
    add_row(
        columns,
        {style.full_names ? name : ellipsized(name, kLongestName), row.calls ? format_count(*row.calls) : "",
         time_cell(row.self), time_cell(row.total), fmt::format("{:.{}f}%", row.percent, row.samples ? 0 : 1),
         share_bar(std::min(row.percent / 100, 1.0), terminal), row.idle ? time_cell(*row.idle) : "",
         row.samples.value_or(0) != 0 ? format_count(*row.samples) : "", state_cell(row),
         ellipsized(printable(line), kLongestName)});
  }
  Terminal room = terminal;
  if (style.full_names) room.width = 0;
  return render_table(std::move(columns), room) +
         (shown < summary.rows.size() ? more_rows(summary.rows.size() - shown) + "\n" : "");
}

}  // namespace

std::string as_text(const analysis::HostSummary& summary, const Terminal& terminal, SummaryStyle style) {
  if (summary.rows.empty()) return wrapped(summary.completeness.verdict(), terminal);
  return host_table(summary, terminal, style) + "\n" +
         wrapped(
             fmt::format(
                 "Wall time{}: {}. Times are added over threads.{}",
                 summary.processes > 1 ? fmt::format(" of {} processes together", summary.processes) : "",
                 format_duration(static_cast<double>(summary.wall)),
                 std::ranges::any_of(summary.rows, [](const HostRow& row) { return row.samples.has_value(); })
                     ? " ~ marks an estimate from samples."
                     : ""),
             terminal) +
         wrapped(summary.completeness.verdict(), terminal);
}

}  // namespace clprof::cli
