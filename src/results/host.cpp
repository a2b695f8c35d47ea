// `clprof summary --host`.
#include <fmt/core.h>
#include <cmath>

#include "analysis/host/host_summary.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

// "80% blocked", for the largest state other than running. A row of held time has its state as its name.
std::string state_cell(const HostRow& row) {
  StateTimes others = row.states;
  others.times[static_cast<size_t>(model::ThreadState::running)] = 0;
  const model::ThreadState state = others.most_common();
  const double percent = percent_of(others.times[static_cast<size_t>(state)], row.total);
  return percent >= 10 && !is_held(state) ? fmt::format("{:.0f}% {}", percent, model::in_words(state)) : "";
}

// A sampled time has only as many digits as its samples support.
std::string time_cell(const HostRow& row, Time time) {
  if (time == 0) return "-";
  if (!row.samples || row.states.most_common() == model::ThreadState::stopped) return format_duration(time);
  return format_estimate(time,
                         std::llround(static_cast<double>(*row.samples) * percent_of(time, row.total) / 100));
}

Table<HostRow> host_table(const HostSummary& summary, const Style& style = {}) {
  using R = HostRow;
  using enum Unit;
  const bool is_by_line = summary.by == "line";
  const auto name = [=](const R& r) {
    return r.frame && !style.full_names ? without_folder(r.name, *r.frame, *r.process) : r.name;
  };
  // A line has its text beside it, which says what it calls.
  const auto leaves = [&, is_by_line](const R& r) {
    std::vector<std::string> lines;
    if (is_by_line || r.self < summary.wall / 10) return lines;
    for (const Leaf& leaf : r.leaves) lines.push_back(leaf.describe());
    return lines;
  };
  Table<R> table;
  table.add("name", capitalized(summary.by), text, &R::name,
            {.shrinks_to = 28,
             .keeps_end = is_by_line || summary.by == "symbol",
             .longest = style.longest_name(),
             .cell = name,
             .below = leaves});
  table.add("total_ns", "Total", duration, &R::total,
            {.cell = [](auto& r) { return time_cell(r, r.total); }});
  table.add("self_ns", "Self", duration, &R::self,
            {.before = "Total", .cell = [](auto& r) { return time_cell(r, r.self); }});
  table.add("percent", "Of wall", percent, &R::percent,
            {.cell = [](auto& r) { return fmt::format("{:.{}f}%", r.percent, r.samples ? 0 : 1); }});
  table.add("", bar, [](auto& r) { return r.percent / 100; }, {.expendable = 6});
  table.add("device_idle_ns", "Device idle", duration, &R::idle,
            {.expendable = 1, .cell = [](auto& r) { return r.idle ? time_cell(r, *r.idle) : ""; }});
  table.add("calls", "Calls", count, &R::calls, {.before = "Self", .expendable = 2});
  table.add("estimated", [](auto& r) { return r.samples.has_value(); });
  table.add("samples", "Samples", count, &R::samples, {.expendable = 5, .zero = ""});
  table.add("total_error_ns", &R::error);
  for (size_t i = 0; i < model::kThreadStates; ++i) {
    table.add(fmt::format("{}_ns", to_string(static_cast<model::ThreadState>(i))),
              [=](auto& r) { return or_null(r.samples.has_value(), r.states.times[i]); });
  }
  table.add("leaves",
            [](auto& r) { return or_null(!r.leaves.empty(), each_as_json(r.leaves, leaf_as_json)); },
            {.views = kJson, .is_sparse = true});
  table.add("State", text, state_cell, {.expendable = 4});
  table.add("Text", text, [](auto& r) { return r.frame ? symbols::source_text(*r.frame, *r.process) : ""; },
            {.is_shown = is_by_line, .expendable = 3, .shrinks_to = 24, .longest = kLongestName});
  return table;
}

}  // namespace

Json leaf_as_json(const Leaf& leaf) {
  return {{"name", leaf.name}, {"ns", leaf.time}, {"samples", json_of(leaf.samples)}};
}

Text to_text(const HostSummary& summary, const Style& style) {
  Text text(style);
  if (!summary.rows.empty()) {
    host_table(summary, style).draw(text, summary.rows, style.most_rows(kUsualRows / 2));
    text.line();
    const bool has_samples =
        std::ranges::any_of(summary.rows, [](auto& row) { return row.samples.has_value(); });
    text.note(
        fmt::format("Wall time{}: {}. Times are added over threads.{}",
                    summary.processes > 1 ? fmt::format(" of {} processes together", summary.processes) : "",
                    format_duration(summary.wall), has_samples ? " ~ marks an estimate from samples." : ""));
  }
  text.note(summary.completeness.verdict());
  return text;
}

std::string to_json(const HostSummary& summary) {
  return dumped(merged(
      {{"by", summary.by}, {"rows", host_table(summary).json(summary.rows)}, {"wall_ns", summary.wall}},
      counts_as_json(summary.completeness)));
}

std::string to_csv(const HostSummary& summary) { return host_table(summary).csv(summary.rows); }

}  // namespace clprof::results
