// `clprof summary`: device time by name, line, module and so on.
#include <fmt/format.h>

#include "results/shared.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

constexpr const char* kSampledNote =
    "Sampled: calls are exact, and ~ marks an estimate. Its range holds the truth at least 95 times in 100, "
    "also if a long command was not timed.";
constexpr const char* kSamplingAdvice =
    "Many short commands ran back to back, and timing each one can make such a run twice as long. "
    "CLPROF_SAMPLE=16 times about one in 16, and estimates the rest.";

// The row that adds up others has no site.
const model::Frame* frame_of(const SummaryRow& row) {
  return row.main_site ? symbols::frame_in_tables(*row.main_site) : nullptr;
}

std::string text_of_row(const SummaryRow& row) {
  return frame_of(row) ? symbols::source_text(*frame_of(row), *row.main_site->process) : "";
}

std::string source_text_of(const SummaryRow& row) {
  const model::Frame* const frame = row.main_site ? row.main_site->users_frame : nullptr;
  return frame ? symbols::source_text(*frame, *row.main_site->process) : "";
}

// "solver.py:41 +2" for a kernel that two other lines launch too.
std::string main_source(const SummaryRow& row) {
  if (!row.main_site || !row.main_site->users_frame) return "";
  const std::string source = symbols::short_source(*row.main_site->users_frame, *row.main_site->process);
  return source.empty() || row.lines == 1 ? source : fmt::format("{} +{}", source, row.lines - 1);
}

std::string describe(const DeviceUse& use, Time wall, model::Timing timing) {
  const Time busy = std::min(use.estimated_busy(), wall);
  if (timing == model::Timing::durations)
    return fmt::format("busy {}, of a wall time that is not known", format_duration(busy));
  const std::string share =
      fmt::format("of {} {} ({:.1f}%)", format_duration(wall),
                  timing == model::Timing::whole ? "wall time" : "from the first command to the last",
                  percent_of(busy, wall));
  const std::string exchange =
      use.communication == 0 && use.overlapped == 0
          ? ""
          : fmt::format("; communication: {} overlapped, {} not overlapped", format_duration(use.overlapped),
                        format_duration(use.communication));
  if (!use.is_estimate()) return fmt::format("busy {} {}{}", format_duration(busy), share, exchange);
  return fmt::format("busy ~{} ({}) {}{}", format_duration(busy),
                     format_range(use.least_busy(wall), use.most_busy(wall)), share, exchange);
}

std::string describe(const RankSpread& spread) {
  const auto& [ranks, idlest, busiest, median, is_estimate] = spread;
  return fmt::format("Spread of {}device time over {}: least {} (rank {}), median {}, most {}",
                     is_estimate ? "estimated " : "", counted(ranks, "rank"), format_duration(idlest.total),
                     idlest.rank, format_duration(median), format_duration(busiest.total));
}

Json as_json(const RankSpread& spread, const std::optional<Straggler>& straggler) {
  return {{"ranks", spread.ranks},
          {"fastest_rank", spread.idlest.rank},
          {"slowest_rank", straggler ? straggler->rank : spread.busiest.rank},
          {"slowest_by", straggler ? "waits" : "device_time"},
          {"busiest_rank", spread.busiest.rank},
          {"min_ns", spread.idlest.total},
          {"median_ns", spread.median},
          {"max_ns", spread.busiest.total},
          {"estimated", spread.is_estimate}};
}

Json as_json(const DeviceUse& use, const Summary& summary) {
  const Time busy = std::min(use.estimated_busy(), summary.wall), least = use.least_busy(summary.wall),
             most = use.most_busy(summary.wall);
  return {{"name", use.device->label()},
          {"host", use.device->host},
          {"busy_ns", busy},
          {"communication_ns", use.communication},
          {"wall_ns", or_null(summary.model->timing() != model::Timing::durations, summary.wall)},
          {"estimated", use.is_estimate()},
          {"busy_error_ns", std::max(busy - least, most - busy)},
          {"busy_low_ns", least},
          {"busy_high_ns", most},
          {"timed_busy_ns", use.busy},
          {"untimed_may_overlap", use.is_estimate() && use.may_overlap},
          {"computing_ns", use.computing},
          {"overlapped_communication_ns", use.overlapped}};
}

struct HostActivity {
  const char* key;
  const char* words;
  Time HostTime::*time;
};
constexpr HostActivity kHostActivities[] = {{"waiting_ns", "waiting", &HostTime::waiting},
                                            {"launching_ns", "launching", &HostTime::launching},
                                            {"building_ns", "building", &HostTime::building},
                                            {"allocating_ns", "allocating", &HostTime::allocating},
                                            {"communicating_ns", "in MPI", &HostTime::communicating}};

std::string describe_tensor_use(const SummaryRow& row) {
  if (!row.on_tensor_cores) return "";
  const double certain = percent_of(*row.on_tensor_cores, row.total),
               unknown = percent_of(row.maybe_on_tensor_cores, row.total);
  if (unknown > 99.5) return "unknown";
  return fmt::format("{:.0f}%{}", certain, unknown < 0.5 ? "" : fmt::format(", {:.0f}% unknown", unknown));
}

// The columns that only one grouping has.
void add_own_columns(const Grouping& grouping, Table<SummaryRow>& table) {
  using R = SummaryRow;
  using enum Unit;
  if (grouping.shows_tensor_cores) add_tensor_cores(table);
  if (grouping.shows_flops) {
    table.add("percent_of_best", "Of best", percent, [](auto& r) { return r.percent_of_rate(r.best_rate); },
              {.before = "Mean", .expendable = 2});
    table.add("percent_of_peak", "Of peak", percent, [](auto& r) { return r.percent_of_rate(r.peak_rate); },
              {.before = "Mean", .expendable = 2});
  }
  if (grouping.name != std::string_view("layer")) return;
  table.add("repeats", "Repeats", count, [](auto& r) { return unless_zero(r.repeats); },
            {.before = "Calls", .expendable = 1});
  table.add("odd_repeat", [](const R& r) { return r.odd_repeat ? Json(r.odd_repeat->module) : Json(); });
  table.add("odd_repeat_ns", [](const R& r) { return r.odd_repeat ? Json(r.odd_repeat->total) : Json(); });
}

void draw_odd_repeats(std::span<const SummaryRow> rows, Text& text) {
  constexpr size_t kUsualOdd = 3;
  size_t shown = 0;
  for (const SummaryRow& row : rows) {
    if (!row.odd_repeat || shown++ >= text.style().most_rows(kUsualOdd)) continue;
    text.note(fmt::format("Stands out: {} takes {}, and the median of its {} takes {}.",
                          row.odd_repeat->module, format_duration(row.odd_repeat->total),
                          counted(row.repeats, "repeat"), format_duration(row.odd_repeat->median)));
  }
}

}  // namespace

void add_tensor_cores(Table<SummaryRow>& table) {
  table.add("tensor_cores", "Tensor cores", Unit::text, describe_tensor_use,
            {.views = kShown, .before = "Mean", .expendable = 1});
  table.add("tensor_core_ns", &SummaryRow::on_tensor_cores);
  table.add("tensor_core_unknown_ns",
            [](auto& r) { return or_null(r.on_tensor_cores.has_value(), r.maybe_on_tensor_cores); });
}

std::string without_folder(std::string name, const model::Frame& frame, const model::Process& process) {
  const std::string &file = *frame.file, source = symbols::short_source(frame, process);
  const size_t slash = file.rfind('/'), at = name.rfind(file);
  if (at != std::string::npos && source.find('/') != std::string::npos)
    return name.replace(at, file.size(), source.substr(0, source.rfind(':')));
  const size_t cut =
      slash != std::string::npos && slash != 0 ? file.rfind('/', slash - 1) : std::string::npos;
  return cut != std::string::npos && at != std::string::npos ? name.erase(at, cut + 1) : name;
}

Table<SummaryRow> summary_table(const Grouping& grouping, std::span<const SummaryRow> rows,
                                const Summary* summary, const Style& style) {
  using R = SummaryRow;
  using enum Unit;
  const std::string by = grouping.name, heading = grouping.shows_flops ? "Operator" : capitalized(by);
  const std::string total = summary && !summary->rank_times.empty() ? "Device" : "Total";
  const bool is_by_line = by == "line", has_source = by == "name" || by == "operator" || grouping.shows_class;
  const bool has_passes = std::ranges::any_of(rows, &R::backward);
  // Operators differ at their ends.
  const size_t shortest = std::clamp<size_t>(style.width * 2 / 5, 12,
                                             grouping.shows_flops                ? 32
                                             : by == "operator" || by == "layer" ? 52
                                                                                 : 24);
  const size_t longest = style.longest_name();
  const auto estimate = &R::is_estimate;
  const auto low = [](auto& r) { return r.total - r.below; };
  const auto shapes = [&](const R& r) {
    return grouping.shows_flops && r.main_site ? r.main_site->shapes : nullptr;
  };
  const auto name = [=](const R& r) {
    const std::string whole = r.name.substr(0, r.name.size() - (shapes(r) ? shapes(r)->size() + 1 : 0));
    return style.full_names ? whole
           : frame_of(r) && !has_source && !shapes(r)
               ? without_folder(whole, *frame_of(r), *r.main_site->process)
           : !r.brief_name.empty() ? r.brief_name
                                   : symbols::shorten(whole);
  };
  const auto in_library = [=](const R& r) {
    const model::Frame* const frame = r.main_site ? r.main_site->library_frame : nullptr;
    return frame && !(is_by_line && frame == frame_of(r))
               ? symbols::short_source(*frame, *r.main_site->process)
               : "";
  };
  const ColumnOptions<R> pass{
      .is_shown = has_passes, .before = "Mean", .expendable = 1, .zero = "", .is_estimate = estimate};
  Table<R> table;
  table.add("name", heading, text, &R::name,
            {.shrinks_to = shortest,
             .keeps_end = is_by_line || grouping.shows_class,
             .longest = longest,
             .cell = name});
  table.add("Shapes", text, shapes, {.shrinks_to = 28, .longest = longest});
  table.add("kind", &R::kind, {.views = kData | kPage});
  table.add("calls", "Calls", count, &R::calls, {.expendable = grouping.shows_flops ? 3 : 1});
  table.add("total_ns", total, duration, &R::total, {.is_estimate = estimate});
  table.add("range", "Range", figure,
            [=](auto& r) { return or_null(r.is_estimate(), format_range(low(r), r.high())); },
            {.views = kShown});
  table.add("percent", "Share", percent, &R::percent);
  table.add("", bar, [](auto& r) { return r.percent / 100; }, {.expendable = 5});
  table.add("mean_ns", "Mean", duration, &R::mean, {.expendable = 3, .is_estimate = estimate});
  table.add("min_ns", [](auto& r) { return r.if_timed(r.min); }, {.views = kData | kPage});
  table.add("median_ns", "Median", duration, [](auto& r) { return r.if_in_detail(r.median); },
            {.expendable = 7, .is_estimate = estimate});
  table.add("p99_ns", "p99", duration, [](auto& r) { return r.if_in_detail(r.p99); },
            {.expendable = 6, .is_estimate = estimate});
  table.add("max_ns", [](auto& r) { return r.if_timed(r.max); }, {.views = kData | kPage});
  table.add("bytes", &R::bytes, {.views = kData | kPage});
  table.add("bytes_per_second", "Bandwidth", bytes_per_second, &R::bandwidth,
            {.views = kJson | kShown,
             .is_shown = by != "layer" && by != "family",
             .before = grouping.shows_flops ? "Mean" : "",
             .expendable = grouping.shows_flops ? 1 : 4,
             .is_estimate = estimate});
  table.add("source", is_by_line ? "Text" : "Source", text,
            [](auto& r) { return r.main_site->source_line(); },
            {.views = kJson | kShown,
             .is_shown = is_by_line || has_source,
             .expendable = is_by_line ? 1 : 2,
             .shrinks_to = 24,
             .keeps_end = !is_by_line,
             .longest = kLongestName,
             .cell = is_by_line ? text_of_row : main_source});
  table.add("source_text", source_text_of, {.views = kJson});
  table.add(
      "library_source", "In library", place,
      [](auto& r) { return r.main_site ? r.main_site->library_line() : ""; },
      {.views = kJson | kShown, .is_shown = is_by_line || has_source, .expendable = 5, .cell = in_library});
  table.add("exact_quantiles", [](auto& r) { return r.quantiles_are_exact && !r.is_estimate(); },
            {.views = kJson});
  table.add("timed", "Timed", count, &R::timed,
            {.is_shown = std::ranges::any_of(rows, estimate), .before = total, .expendable = 8});
  table.add("estimated", estimate);
  table.add("total_error_ns", &R::error);
  table.add("total_low_ns", low, {.views = kJson});
  table.add("total_high_ns", &R::high, {.views = kJson});
  table.add("class", "Class", text, [](auto& r) { return or_null(!r.class_name.empty(), r.class_name); },
            {.before = "Shapes", .expendable = 1, .shrinks_to = 16, .longest = longest});
  table.add("forward_ns", "Forward", duration, &R::forward_time, pass);
  table.add("backward_ns", "Backward", duration, &R::backward_time, pass);
  if (std::ranges::any_of(rows, [](const R& r) { return r.critical.has_value(); }))
    table.add("critical_ns", "On critical path", duration, &R::critical, {.before = "Share", .zero = "-"});
  table.add("flops", "", flops, [](auto& r) { return unless_zero(r.flops); }, {.views = kData});
  table.add("flops_per_second", "Rate", flops_per_second, &R::flops_per_second,
            {.before = "Mean", .expendable = 1, .is_estimate = estimate});
  const auto add_of_rank = [&](const char* key, const char* words, Time RankTime::*time, int expendable) {
    const auto value = [=](const R& r) {
      const RankTime* const rank = summary ? summary->rank_time_of(r) : nullptr;
      return rank ? Json(rank->*time) : Json();
    };
    table.add(key, words, duration, value,
              {.is_sparse = true, .before = "Forward", .expendable = expendable, .zero = ""});
  };
  add_of_rank("host_ns", "Host", &RankTime::host, 0);
  add_of_rank("waiting_ns", "Waiting", &RankTime::waiting, 0);
  add_of_rank("waited_for_ns", "Waited for", &RankTime::waited_for, 1);
  // The CSV has these two later than JSON does, and a column keeps its place.
  table.add("total_low_ns", low, {.views = kCsv});
  table.add("total_high_ns", &R::high, {.views = kCsv});
  table.add("high_ns", [](auto& r) { return or_null(r.is_estimate(), r.high()); }, {.views = kPage});
  table.add("rough_quantiles", [](auto& r) { return or_null(!r.quantiles_are_exact, true); },
            {.views = kPage});
  table.add("short", [=](auto& r) { return or_null(by == "name", r.brief_name); }, {.views = kPage});
  table.add("lines", &R::lines, {.views = kPage});
  add_own_columns(grouping, table);
  return table;
}

Text to_text(const Summary& summary, const Style& style) {
  Text text(style);
  const std::span all(summary.rows);
  const size_t shown = std::min(all.size(), style.most_rows());
  std::vector<SummaryRow> rows(all.begin(), all.begin() + shown);
  if (shown < all.size()) {
    SummaryRow& rest = rows.emplace_back(sum_of(all.subspan(shown)));
    rest.name = more_rows(all.size() - shown);
    rest.overwritten = rest.timed;  // so that it shows no quantiles
  }
  summary_table(*summary.grouping, all, &summary, style).draw(text, rows);
  if (!rows.empty()) text.line();

  draw_odd_repeats(all, text);
  const model::Model& model = *summary.model;
  if (summary.spread) {
    text.note(describe(*summary.spread));
    text.note(describe_slowest(*summary.spread, summary.straggler));
  }
  for (const DeviceUse& use : summary.devices)
    text.note(model.title_of(*use.device) + ": " + describe(use, summary.wall, model.timing()));
  for (const DeviceMemory& memory : summary.memory) {
    text.note(fmt::format("Peak memory{}: {}",
                          model.devices.size() > 1 ? " on " + model.title_of(*memory.device) : "",
                          memory.describe(&DeviceMemory::Amount::peak)));
  }
  std::vector<std::string> parts;
  for (const auto& [key, words, time] : kHostActivities) {
    if (summary.host.*time != 0)
      parts.push_back(fmt::format("{} {}", format_duration(summary.host.*time), words));
  }
  if (!parts.empty()) text.note(fmt::format("Host: {}", fmt::join(parts, ", ")));
  if (summary.completeness.overwritten() != 0) {
    text.note(
        fmt::format("Counts, totals and memory are of the whole run. Medians, p99s and shares of "
                    "the wall time are from {} on.",
                    format_duration(summary.completeness.detail_from())));
  }
  if (summary.completeness.sampled_out() != 0) text.note(kSampledNote);
  if (summary.suggests_sampling) text.note(kSamplingAdvice);
  text.note(summary.completeness.verdict());
  return text;
}

std::string to_json(const Summary& summary) {
  Json host;
  for (const auto& [key, words, time] : kHostActivities)
    host[key] = or_null(summary.model->timing() == model::Timing::whole, summary.host.*time);
  Json json = {{"by", summary.grouping->name},
               {"rows", summary_table(*summary.grouping, summary.rows, &summary).json(summary.rows)},
               {"devices", each_as_json(summary.devices, [&](auto& use) { return as_json(use, summary); })},
               {"host", host},
               {"memory", each_as_json(summary.memory,
                                       [&](auto& each) { return peaks_as_json(*summary.model, each); })},
               {"suggests_sampling", summary.suggests_sampling}};
  if (summary.spread) json["spread"] = as_json(*summary.spread, summary.straggler);
  return dumped(merged(std::move(json), counts_as_json(summary.completeness)));
}

std::string to_csv(const Summary& summary) {
  return summary_table(*summary.grouping, summary.rows, &summary).csv(summary.rows);
}

}  // namespace clprof::results
