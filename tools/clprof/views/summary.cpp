#include "views/summary.hpp"

#include <fmt/format.h>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::SummaryRow;
using model::Time;

constexpr const char* kSampledNote =
    "Sampled: calls are exact, and ~ marks an estimate. Its range holds the truth at least 95 times in 100, "
    "also if a long command was not timed.";
constexpr const char* kSamplingAdvice =
    "Many short commands ran back to back, and timing each one can make such a run twice as long. "
    "CLPROF_SAMPLE=16 times about one in 16, and estimates the rest.";

// "solver.py:41 +2" for a kernel that two other lines launch too.
std::string main_source(const SummaryRow& row) {
  const std::string source(model::file_name(row.main_site->source_line()));
  return source.empty() || row.lines == 1 ? source : fmt::format("{} +{}", source, row.lines - 1);
}

std::string time_cell(const SummaryRow& row, Time time) {
  return (row.is_estimate() ? "~" : "") + format_duration(time);
}

std::string range_cell(const SummaryRow& row) {
  return row.is_estimate() ? format_range(row.total - row.below, row.high()) : "";
}

std::string describe(const analysis::DeviceUse& use, Time wall, model::Timing timing) {
  const Time busy = std::min(use.estimated_busy(), wall);
  if (timing == model::Timing::durations)
    return fmt::format("busy {}, of a wall time that is not known", format_duration(busy));
  const std::string share =
      fmt::format("of {} {} ({:.1f}%)", format_duration(wall),
                  timing == model::Timing::whole ? "wall time" : "from the first command to the last",
                  percent_of(busy, wall));
  if (!use.is_estimate()) return fmt::format("busy {} {}", format_duration(busy), share);
  return fmt::format("busy ~{} ({}) {}", format_duration(busy),
                     format_range(use.least_busy(wall), use.most_busy(wall)), share);
}

std::string describe(const analysis::RankSpread& spread, const Terminal& terminal) {
  const auto& [ranks, idlest, busiest, median, is_estimate] = spread;
  return wrapped(
      fmt::format("Spread of {}device time over {}: least {} (rank {}), median {}, most {}",
                  is_estimate ? "estimated " : "", counted(ranks, "rank"), format_duration(idlest.total),
                  idlest.rank, format_duration(median), format_duration(busiest.total)),
      terminal);
}

std::string table(const analysis::Summary& summary, const Terminal& terminal, SummaryStyle style) {
  const size_t most_rows = style.all_rows ? SIZE_MAX : kUsualRows;
  std::string title = summary.grouping->name;
  const bool is_by_line = title == "line";
  const bool has_source = title == "name" || title == "operator" || title == "module";
  const bool shows_passes = std::ranges::any_of(summary.rows, &SummaryRow::backward);
  if (summary.grouping->shows_flops) title = "operator";
  // Operators differ at their ends.
  const size_t shortest_name = std::clamp<size_t>(terminal.width * 2 / 5, 12, title == "operator" ? 52 : 24);
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{
      {.title = title,
       .is_left_aligned = true,
       .shrinks_to = style.full_names ? 0 : shortest_name,
       .keeps_end = is_by_line},
      {.title = "Class", .is_left_aligned = true, .expendable = 1, .shrinks_to = 16},
      {.title = "Shapes", .is_left_aligned = true, .shrinks_to = style.full_names ? 0U : 36},
      {.title = "Calls", .expendable = 1},
      {.title = "Timed", .expendable = 8},
      {.title = summary.rank_times.empty() ? "Total" : "Device"},
      {.title = "Range"},
      {.title = "Share"},
      {.is_left_aligned = true, .expendable = 5},
      {.title = "Host"},
      {.title = "Waiting"},
      {.title = "Waited for", .expendable = 1},
      {.title = "Forward", .expendable = 1},
      {.title = "Backward", .expendable = 1},
      {.title = "Rate", .expendable = 1},
      {.title = "Mean", .expendable = 3},
      {.title = "Median", .expendable = 7},
      {.title = "p99", .expendable = 6},
      {.title = "Bandwidth", .expendable = 4},
      {.title = is_by_line ? "Text" : "Source",
       .is_left_aligned = true,
       .expendable = is_by_line ? 1 : 2,
       .shrinks_to = 24,
       .keeps_end = !is_by_line},
      {.title = "In library", .is_left_aligned = true, .expendable = 5, .shrinks_to = 20, .keeps_end = true}};
  const bool is_sampled = summary.completeness.sampled_out() != 0;
  const auto add = [&](const SummaryRow& row, bool has_quantiles) {
    const std::string mark = row.is_estimate() ? "~" : "";
    const auto bandwidth = row.bandwidth();
    const model::Frame* const frame = row.main_site ? row.main_site->users_frame : nullptr;
    const std::string remark = !frame       ? ""
                               : is_by_line ? symbols::source_text(*frame, *row.main_site->process)
                               : has_source ? main_source(row)
                                            : "";
    const std::string* const shapes =
        summary.grouping->shows_flops && row.main_site ? row.main_site->shapes : nullptr;
    const std::string whole_name = row.name.substr(0, row.name.size() - (shapes ? shapes->size() + 1 : 0));
    const std::string name = frame && !has_source && !shapes ? without_folder(whole_name, *frame->file)
                             : !row.brief_name.empty()       ? row.brief_name
                                                             : symbols::shorten(whole_name);
    const auto cell = [&](const std::string& text) {
      return style.full_names ? printable(text) : ellipsized(printable(text), kLongestName);
    };
    const auto pass_cell = [&](std::optional<Time> time) {
      return shows_passes && time.value_or(0) != 0 ? time_cell(row, *time) : "";
    };
    const analysis::RankTime* const rank = summary.rank_time_of(row);
    const auto rank_cell = [&](Time analysis::RankTime::*time) {
      return rank && rank->*time != 0 ? format_duration(rank->*time) : "";
    };
    const auto rate = row.flops_per_second();
    const std::array cells{
        cell(style.full_names ? whole_name : name),
        cell(row.class_name),
        cell(shapes ? *shapes : ""),
        format_count(row.calls),
        is_sampled ? format_count(row.timed) : "",
        time_cell(row, row.total),
        range_cell(row),
        fmt::format("{:.1f}%", row.percent),
        share_bar(row.percent / 100, terminal),
        rank_cell(&analysis::RankTime::host),
        rank_cell(&analysis::RankTime::waiting),
        rank_cell(&analysis::RankTime::waited_for),
        pass_cell(row.forward_time()),
        pass_cell(row.backward_time()),
        rate ? mark + format_flops(*rate) + "/s" : "",
        time_cell(row, row.mean()),
        has_quantiles && row.timed != row.overwritten ? mark + format_duration(row.median) : "",
        has_quantiles && row.timed != row.overwritten ? mark + format_duration(row.p99) : "",
        bandwidth ? mark + format_bytes(*bandwidth) + "/s" : "",
        ellipsized(printable(remark), kLongestName),
        frame && (has_source || is_by_line) ? printable(model::file_name(row.main_site->library_line()))
                                            : ""};
    add_row(columns, {cells.begin(), cells.end()});
  };
  const std::span all(summary.rows);
  for (const SummaryRow& row : all.first(std::min(all.size(), most_rows))) add(row, row.timed != 0);
  if (all.size() > most_rows) {
    SummaryRow rest = analysis::sum_of(all.subspan(most_rows));
    rest.name = more_rows(all.size() - most_rows);
    add(rest, false);
  }
  Terminal room = terminal;
  if (style.full_names) room.width = 0;
  return render_table(std::move(columns), room);
}

}  // namespace

std::string without_folder(std::string name, const std::string& file) {
  const size_t slash = file.rfind('/'), at = name.rfind(file);
  const size_t cut =
      slash != std::string::npos && slash != 0 ? file.rfind('/', slash - 1) : std::string::npos;
  return cut != std::string::npos && at != std::string::npos ? name.erase(at, cut + 1) : name;
}

std::string as_text(const analysis::Summary& summary, const Terminal& terminal, SummaryStyle style) {
  std::string text = summary.rows.empty() ? "" : table(summary, terminal, style) + "\n";
  if (summary.spread)
    text += describe(*summary.spread, terminal) +
            wrapped(describe_slowest(*summary.spread, summary.straggler), terminal);
  for (const analysis::DeviceUse& use : summary.devices) {
    text += wrapped(printable(summary.model->title_of(*use.device)) + ": " +
                        describe(use, summary.wall, summary.model->timing()),
                    terminal);
  }
  for (const analysis::DeviceMemory& memory : summary.memory) {
    const std::string where =
        summary.model->devices.size() > 1 ? " on " + printable(summary.model->title_of(*memory.device)) : "";
    text += wrapped(
        fmt::format("Peak memory{}: {}", where, memory.describe(&analysis::DeviceMemory::Amount::peak)),
        terminal);
  }
  std::vector<std::string> parts;
  for (const auto& [time, what] : {std::pair(summary.host.waiting, "waiting"),
                                   {summary.host.launching, "launching"},
                                   {summary.host.building, "building"},
                                   {summary.host.allocating, "allocating"},
                                   {summary.host.communicating, "in MPI"}}) {
    if (time != 0) parts.push_back(fmt::format("{} {}", format_duration(time), what));
  }
  if (!parts.empty()) text += wrapped(fmt::format("Host: {}", fmt::join(parts, ", ")), terminal);
  if (summary.completeness.overwritten() != 0) {
    text += wrapped(fmt::format("Counts, totals and memory are of the whole run. Medians, p99s and shares of "
                                "the wall time are from {} on.",
                                format_duration(static_cast<double>(summary.completeness.detail_from()))),
                    terminal);
  }
  if (summary.completeness.sampled_out() != 0) text += wrapped(kSampledNote, terminal);
  if (summary.suggests_sampling) text += wrapped(kSamplingAdvice, terminal);
  return text + wrapped(summary.completeness.verdict(), terminal);
}

}  // namespace clprof::cli
