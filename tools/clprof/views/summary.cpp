#include "views/summary.hpp"

#include <fmt/format.h>

#include <cmath>

#include "arguments/input_flags.hpp"
#include "export/tables/csv_text.hpp"
#include "json.hpp"
#include "model/together.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::SummaryRow;
using trace::Time;

constexpr const char* kSampledNote =
    "Sampled: calls are exact, ~ marks an estimate, and its error is at 95% confidence. "
    "Rare long commands that were not timed are missing from both.";
constexpr const char* kSamplingAdvice =
    "Many short commands ran back to back, and timing each one can make such a run twice as long. "
    "CLPROF_SAMPLE=16 times about one in 16, and estimates the rest.";

// "solver.py:41 +2" for a kernel that two other lines launch too.
std::string main_source(const SummaryRow& row) {
  const std::string source(trace::file_name(row.main_site->source_line()));
  return source.empty() || row.lines == 1 ? source : fmt::format("{} +{}", source, row.lines - 1);
}

// Keeps the file's own folder, which tells one package's utils.py from another's.
std::string without_folder(std::string name, const std::string& file) {
  const size_t slash = file.rfind('/'), at = name.rfind(file);
  const size_t cut =
      slash != std::string::npos && slash != 0 ? file.rfind('/', slash - 1) : std::string::npos;
  return cut != std::string::npos && at != std::string::npos ? name.erase(at, cut + 1) : name;
}

std::string_view kind_of(const SummaryRow& row) { return row.kind ? trace::to_string(*row.kind) : ""; }

// "~" marks an estimate, and "?" what too few timed commands cannot tell.
std::string time_cell(const SummaryRow& row, Time time) {
  if (row.unestimated != 0 && time == 0) return "?";
  return (row.unestimated != 0 ? ">" : row.is_estimate() ? "~" : "") + format_duration(time);
}

std::string error_text(Time error, Time total) {
  return fmt::format("+-{:.1f}%", std::ceil(percent_of(error, total) * 10) / 10);
}

std::string error_cell(const SummaryRow& row) {
  return row.unestimated != 0 ? "?" : row.is_estimate() ? error_text(row.error, row.total) : "";
}

// Of a row that has timed commands.
std::optional<Time> measured(const SummaryRow& row, Time time) {
  return row.timed != 0 ? std::optional(time) : std::nullopt;
}
std::optional<Time> error_of(const SummaryRow& row) {
  return row.unestimated == 0 ? std::optional(row.error) : std::nullopt;
}
std::string csv_number(const auto& number) { return number ? std::to_string(*number) : ""; }

std::string describe(const analysis::DeviceUse& use, Time wall) {
  const Time busy = std::min(use.estimated_busy(), wall);
  const bool is_partial = use.untimed.unestimated != 0;
  const Time shown = is_partial ? use.busy : busy;
  const std::string share =
      fmt::format("of {} wall time ({:.1f}%)", format_duration(wall), percent_of(shown, wall));
  if (!use.is_estimate() || is_partial)
    return fmt::format("busy {}{} {}", is_partial ? "at least " : "", format_duration(shown), share);
  return fmt::format("busy ~{} {} {}{}", format_duration(busy), error_text(use.untimed.error(), busy), share,
                     use.may_overlap ? ", or less if untimed commands overlapped" : "");
}

std::string describe(const analysis::RankSpread& spread, const Terminal& terminal) {
  const auto& [ranks, fastest, slowest, median, is_estimate] = spread;
  const std::string excess =
      median > 0 ? fmt::format(", {:.1f}% over the median", percent_of(slowest.total - median, median)) : "";
  return wrapped(fmt::format("Spread of {}device time over {}: least {} (rank {}), median {}, most {}",
                             is_estimate ? "estimated " : "", counted(ranks, "rank"),
                             format_duration(fastest.total), fastest.rank, format_duration(median),
                             format_duration(slowest.total)),
                 terminal) +
         wrapped(fmt::format("Slowest: rank {}{}", slowest.rank, excess), terminal);
}

Json as_json(const analysis::RankSpread& spread) {
  return {{"ranks", spread.ranks},
          {"fastest_rank", spread.fastest.rank},
          {"slowest_rank", spread.slowest.rank},
          {"min_ns", spread.fastest.total},
          {"median_ns", spread.median},
          {"max_ns", spread.slowest.total},
          {"estimated", spread.is_estimate}};
}

}  // namespace

SummaryView::SummaryView(trace::Trace& trace, const analysis::Grouping& grouping)
    : model_(trace.model()), grouping_(grouping), completeness_(trace) {
  analysis::Summary summary(model_, grouping);
  analysis::BusyTime busy(model_, trace.filter().until);
  analysis::RankTotals ranks(trace);
  analysis::TimingCost timing;
  trace::Together all(summary, busy, host_, completeness_, timing);
  if (grouping.name == std::string_view("rank")) {
    trace.read({&all, &ranks});
    spread_ = ranks.spread();
  } else {
    trace.read({&all});
  }
  rows_ = summary.rows();
  if (trace.filter().splits_operators()) {
    for (SummaryRow& row : rows_) row.flops = 0;
  }
  if (grouping.shows_flops && std::ranges::none_of(model_.sites, &trace::Site::shapes))
    notice("this run has no shapes: they need PyTorch, and a recording with --shapes or CLPROF_SHAPES=1");
  devices_ = busy.result();

  Time end = 0;
  for (const analysis::DeviceUse& use : devices_) end = std::max(end, use.last_end);
  wall_ = trace.wall_time(end);
  for (const analysis::DeviceUse& use : devices_) wall_ = std::max(wall_, use.busy);
  suggests_sampling_ = timing.slows_the_run(wall_);

  report_problems(trace, completeness_);
  if (!std::ranges::all_of(rows_, &SummaryRow::quantiles_are_exact)) {
    notice("with this many commands, the medians and p99s of large groups are estimates, within 0.4%");
  }
}

std::string SummaryView::class_of(const SummaryRow& row) const {
  const bool has_class =
      grouping_.name == std::string_view("module") && row.main_site && row.main_site->module;
  return has_class ? *row.main_site->module->class_name : "";
}

std::string SummaryView::table(const Terminal& terminal, Style style) const {
  const size_t most_rows = style.all_rows ? SIZE_MAX : kUsualRows;
  std::string title = grouping_.name;
  const bool is_by_line = title == "line";
  const bool has_source = title == "name" || title == "operator" || title == "module";
  const bool shows_passes = std::ranges::any_of(rows_, &SummaryRow::backward);
  if (grouping_.shows_flops) title = "operator";
  // Operators differ at their ends.
  const size_t shortest_name = std::clamp<size_t>(terminal.width * 2 / 5, 12, title == "operator" ? 52 : 24);
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{
      {.title = title, .is_left_aligned = true, .shrinks_to = style.full_names ? 0 : shortest_name},
      {.title = "Class", .is_left_aligned = true, .expendable = 1, .shrinks_to = 16},
      {.title = "Shapes", .is_left_aligned = true, .shrinks_to = style.full_names ? 0U : 36},
      {.title = "Calls", .expendable = 1},
      {.title = "Timed", .expendable = 8},
      {.title = "Total"},
      {.title = "Error"},
      {.title = "Share"},
      {.is_left_aligned = true, .expendable = 5},
      {.title = "Forward", .expendable = 1},
      {.title = "Backward", .expendable = 1},
      {.title = "Rate", .expendable = 1},
      {.title = "Mean", .expendable = 2},
      {.title = "Median", .expendable = 7},
      {.title = "p99", .expendable = 6},
      {.title = "Bandwidth", .expendable = 3},
      {.title = is_by_line ? "Text" : "Source",
       .is_left_aligned = true,
       .expendable = is_by_line ? 1 : 4,
       .shrinks_to = 24}};
  const bool is_sampled = completeness_.sampled_out() != 0;
  const auto add = [&](const SummaryRow& row, bool has_quantiles) {
    const std::string mark = row.is_estimate() ? "~" : "";
    const auto bandwidth = row.bandwidth();
    const trace::Frame* const frame = row.main_site ? row.main_site->users_frame : nullptr;
    const std::string remark = !frame       ? ""
                               : is_by_line ? source_text(*frame, *row.main_site->process)
                               : has_source ? main_source(row)
                                            : "";
    const std::string* const shapes =
        grouping_.shows_flops && row.main_site ? row.main_site->shapes : nullptr;
    const std::string whole_name = row.name.substr(0, row.name.size() - (shapes ? shapes->size() + 1 : 0));
    const std::string name = frame && !has_source && !shapes ? without_folder(whole_name, *frame->file)
                                                             : trace::shorten(whole_name);
    const auto cell = [&](const std::string& text) {
      return style.full_names ? printable(text) : ellipsized(printable(text), kLongestName);
    };
    const auto pass_cell = [&](std::optional<Time> time) {
      return shows_passes && time.value_or(0) != 0 ? time_cell(row, *time) : "";
    };
    const auto rate = row.flops_per_second();
    const std::array cells{cell(style.full_names ? whole_name : name),
                           cell(class_of(row)),
                           cell(shapes ? *shapes : ""),
                           format_count(row.calls),
                           is_sampled ? format_count(row.timed) : "",
                           time_cell(row, row.total),
                           error_cell(row),
                           fmt::format("{:.1f}%", row.percent),
                           share_bar(row.percent / 100, terminal),
                           pass_cell(row.forward_time()),
                           pass_cell(row.backward_time()),
                           rate ? mark + format_flops(*rate) + "/s" : "",
                           time_cell(row, row.mean()),
                           has_quantiles ? mark + format_duration(row.median) : "",
                           has_quantiles ? mark + format_duration(row.p99) : "",
                           bandwidth ? mark + format_bytes(*bandwidth) + "/s" : "",
                           ellipsized(printable(remark), kLongestName)};
    add_row(columns, {cells.begin(), cells.end()});
  };
  SummaryRow rest;
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (i < most_rows) {
      add(rows_[i], rows_[i].timed != 0);
      continue;
    }
    rest.calls += rows_[i].calls;
    rest.total = analysis::saturating_add(rest.total, rows_[i].total);
    rest.timed += rows_[i].timed;
    rest.unestimated += rows_[i].unestimated;
    // Rows may borrow from the same draws, so their errors need not cancel.
    rest.error = analysis::saturating_add(rest.error, rows_[i].error);
    rest.percent += rows_[i].percent;
  }
  if (rest.calls != 0) {
    rest.name = more_rows(rows_.size() - most_rows);
    add(rest, false);
  }
  Terminal room = terminal;
  if (style.full_names) room.width = 0;
  return render_table(std::move(columns), room);
}

std::string SummaryView::text(const Terminal& terminal, Style style) const {
  std::string text = rows_.empty() ? "" : table(terminal, style) + "\n";
  if (spread_) text += describe(*spread_, terminal);
  for (const analysis::DeviceUse& use : devices_) {
    text += wrapped(printable(analysis::device_title(model_, *use.device)) + ": " + describe(use, wall_),
                    terminal);
  }
  std::vector<std::string> parts;
  for (const auto& [time, what] : {std::pair(host_.waiting, "waiting"),
                                   {host_.launching, "launching"},
                                   {host_.building, "building"},
                                   {host_.allocating, "allocating"}}) {
    if (time != 0) parts.push_back(fmt::format("{} {}", format_duration(time), what));
  }
  if (!parts.empty()) text += wrapped(fmt::format("Host: {}", fmt::join(parts, ", ")), terminal);
  if (completeness_.sampled_out() != 0) text += wrapped(kSampledNote, terminal);
  if (suggests_sampling_) text += wrapped(kSamplingAdvice, terminal);
  return text + wrapped(completeness_.verdict(), terminal);
}

std::string SummaryView::csv() const {
  std::string text =
      "name,kind,calls,total_ns,percent,mean_ns,min_ns,median_ns,p99_ns,max_ns,bytes,timed,estimated,total_"
      "error_ns,class,forward_ns,backward_ns,flops,flops_per_second";
  text += exports::kCsvLineEnd;
  for (const SummaryRow& row : rows_) {
    text += fmt::format("{},{},{},{},{:.4f},{},", exports::csv_field(row.name), kind_of(row), row.calls,
                        row.total, row.percent, row.mean());
    for (const Time time : {row.min, row.median, row.p99, row.max})
      text += csv_number(measured(row, time)) + ",";
    text += fmt::format("{},{},{},{},", csv_number(row.bytes), row.timed, row.is_estimate(),
                        csv_number(error_of(row)));
    const auto rate = row.flops_per_second();
    text += fmt::format("{},{},{},{}{}", exports::csv_field(class_of(row)), csv_number(row.forward_time()),
                        csv_number(row.backward_time()),
                        rate ? fmt::format("{:.0f},{:.0f}", row.flops, *rate) : ",", exports::kCsvLineEnd);
  }
  if (completeness_.sampled_out() != 0)
    notice("the run was sampled, so times are estimates where the column `estimated` is true");
  report_incomplete(completeness_);
  return text;
}

std::string SummaryView::json() const {
  Json rows = Json::array(), devices = Json::array();
  for (const SummaryRow& row : rows_) {
    rows.push_back({{"name", row.name},
                    {"kind", row.kind ? Json(kind_of(row)) : Json()},
                    {"calls", row.calls},
                    {"total_ns", row.total},
                    {"percent", row.percent},
                    {"mean_ns", row.mean()},
                    {"min_ns", or_null(measured(row, row.min))},
                    {"median_ns", or_null(measured(row, row.median))},
                    {"p99_ns", or_null(measured(row, row.p99))},
                    {"max_ns", or_null(measured(row, row.max))},
                    {"bytes", or_null(row.bytes)},
                    {"bytes_per_second", or_null(row.bandwidth())},
                    {"source", row.main_site->source_line()},
                    {"exact_quantiles", row.quantiles_are_exact && !row.is_estimate()},
                    {"timed", row.timed},
                    {"estimated", row.is_estimate()},
                    {"total_error_ns", or_null(error_of(row))},
                    {"class", class_of(row).empty() ? Json() : Json(class_of(row))},
                    {"forward_ns", or_null(row.forward_time())},
                    {"backward_ns", or_null(row.backward_time())},
                    {"flops", row.flops != 0 ? Json(row.flops) : Json()},
                    {"flops_per_second", or_null(row.flops_per_second())}});
  }
  for (const analysis::DeviceUse& use : devices_) {
    devices.push_back({{"name", use.device->label()},
                       {"host", use.device->host},
                       {"busy_ns", std::min(use.estimated_busy(), wall_)},
                       {"wall_ns", wall_},
                       {"estimated", use.is_estimate()},
                       {"busy_error_ns", use.untimed.unestimated == 0 ? Json(use.untimed.error()) : Json()},
                       {"timed_busy_ns", use.busy},
                       {"untimed_may_overlap", use.is_estimate() && use.may_overlap}});
  }
  Json all = {{"by", grouping_.name},
              {"rows", rows},
              {"devices", devices},
              {"host",
               {{"waiting_ns", host_.waiting},
                {"launching_ns", host_.launching},
                {"building_ns", host_.building},
                {"allocating_ns", host_.allocating}}}};
  all["suggests_sampling"] = suggests_sampling_;
  if (spread_) all["spread"] = as_json(*spread_);
  all.update(counts_as_json(completeness_));
  return to_text(all);
}

}  // namespace clprof::cli
