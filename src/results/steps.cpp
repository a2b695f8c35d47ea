// `clprof summary --by step`, and the steps of `explain`.
#include <fmt/format.h>

#include "analysis/steps/step_summary.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

std::string listed(const std::vector<StepRow>& rows, size_t most) {
  std::vector<std::string> words;
  for (size_t i = 0; i < std::min(rows.size(), most); ++i)
    words.push_back(fmt::format("{} ({})", rows[i].title(), format_duration(rows[i].wall)));
  return fmt::format("{}", fmt::join(words, ", "));
}

// Where a row stands for several steps, its times are those of the mean step.
Table<StepRow> mean_step_table(const Steps& steps) {
  using R = StepRow;
  using enum Unit;
  const auto wall = [](auto& r) { return r.wall / static_cast<Time>(r.steps()); };
  // The bars would show nothing if warm-up set their scale.
  const double scale = 2 * static_cast<double>(std::max<Time>(steps.median, 1));
  Table<R> table;
  table.add("Step", text, &R::title);
  table.add("first", &R::first);
  table.add("last", &R::last);
  table.add("start_ns", "Start", duration, &R::start, {.expendable = 4});
  table.add("wall_ns", "Wall", duration, wall);
  table.add("", bar, [=](auto& r) { return wall(r) / scale; }, {.expendable = 5});
  table.add("longest_ns", &R::longest);
  table.add("device_ns", "Device", duration,
            [](auto& r) { return r.work.total / static_cast<Time>(r.steps()); },
            {.is_shown = !steps.on_host_clock, .expendable = 1});
  table.add("commands", &R::launches);
  table.add("Commands", count, [](auto& r) { return r.launches / r.steps(); }, {.expendable = 3});
  table.add("mark", "", text, &R::mark, {.expendable = 2});
  return table;
}

// For scripts. It begins with the columns of any other summary.
Table<StepRow> step_totals_table(const StepSummary& summary) {
  using R = StepRow;
  Table<R> table;
  table.add("name", &R::title);
  table.add("kind", [](auto&) { return nullptr; });
  table.add("calls", [](auto& r) { return r.work.calls; });
  table.add("total_ns", [](auto& r) { return r.work.total; });
  table.add("percent", [&](auto& r) { return summary.percent(r); });
  table.add("mean_ns", [](auto& r) { return or_null(r.work.calls != 0, r.work.mean()); });
  table.add("min_ns", [](auto& r) { return or_null(r.work.calls != 0, r.work.min); });
  table.add("median_ns", [](auto& r) { return or_null(r.median >= 0, r.median); });
  table.add("p99_ns", [](auto& r) { return or_null(r.p99 >= 0, r.p99); });
  table.add("max_ns", [](auto& r) { return or_null(r.work.calls != 0, r.work.max); });
  table.add("bytes", [](auto& r) { return unless_zero(r.work.bytes); });
  table.add("start_ns", [](auto& r) { return or_null(r.first != 0, r.start); });
  table.add("wall_ns", [](auto& r) { return or_null(r.first != 0, r.wall); });
  table.add("launches", &R::launches);
  table.add("mark", &R::mark);
  return table;
}

std::string loop_title(const LoopRow& row) {
  const Context& context = *row.context;
  if (context.is_module()) return "(calls of " + *context.frame->module->class_name + ")";
  const std::string function = symbols::plain_name(*context.frame);
  if (!row.has_header()) return "(repeats in " + function + ")";
  const std::string header = symbols::source_text(context.place(), *context.process);
  return header.empty() ? "a loop in " + function : header;
}

// A function's loop is one row, from however many lines of the loop around it that function is called.
std::vector<LoopRow> merged_loops(const std::vector<LoopRow>& loops) {
  std::vector<LoopRow> rows;
  std::vector<size_t> open;  // at each depth
  for (const LoopRow& loop : loops) {
    open.resize(loop.depth);
    size_t at = open.empty() ? 0 : open.back() + 1;
    const auto is_same = [&](const LoopRow& row) {
      return row.depth == loop.depth && row.is_step == loop.is_step && row.source() == loop.source() &&
             row.context->frame->function == loop.context->frame->function;
    };
    while (at < rows.size() && rows[at].depth >= loop.depth && !is_same(rows[at])) ++at;
    if (at < rows.size() && is_same(rows[at])) {
      rows[at].passes += loop.passes;
      rows[at].time = saturating_add(rows[at].time, loop.time);
    } else {
      rows.insert(rows.begin() + static_cast<ptrdiff_t>(at), loop);
    }
    open.push_back(at);
  }
  return rows;
}

Table<LoopRow> loops_table() {
  using R = LoopRow;
  using enum Unit;
  Table<R> table;
  table.add("name", "Loop", text, loop_title,
            {.shrinks_to = 32, .longest = 70, .may_repeat = true, .cell = [](auto& r) {
               return std::string(2 * r.depth, ' ') + loop_title(r);
             }});
  table.add("depth", &R::depth);
  table.add("passes", "Passes", count, &R::passes);
  table.add("ns", "Time", duration, &R::time, {.expendable = 1});
  table.add("source", "Line", text, &R::source, {.shrinks_to = 20, .keeps_end = true, .cell = [](auto& r) {
                                                   return symbols::short_source(r.context->place(),
                                                                                *r.context->process);
                                                 }});
  table.add("role", "", text, [](auto& r) { return r.is_step ? "step" : r.is_layers ? "layers" : ""; });
  return table;
}

Table<StepKind> kinds_table() {
  using R = StepKind;
  using enum Unit;
  Table<R> table;
  table.add("difference", "Kind of step", text, &R::difference,
            {.shrinks_to = 32,
             .cell = [](auto& r) { return r.difference.empty() ? "the usual one" : r.difference; }});
  table.add("count", "Steps", count, &R::count);
  table.add("mean_ns", "Mean", duration, &R::mean);
  return table;
}

Json step_counts_as_json(const Steps& steps) {
  return {{"found", steps.count != 0},
          {"inferred", steps.inferred},
          {"basis", steps.basis},
          {"count", steps.count},
          {"warm_up", steps.warm_up},
          {"median_ns", steps.median},
          {"outliers", steps.outliers},
          {"kinds", kinds_table().json(steps.kinds)},
          {"loops", loops_table().json(merged_loops(steps.loops))}};
}

void draw_loops(const Steps& steps, Text& text) {
  constexpr size_t kUsualKinds = 4;
  if (!steps.kinds.empty()) text.line();
  kinds_table().draw(text, steps.kinds, text.style().most_rows(kUsualKinds));
  if (!steps.loops.empty()) text.line();
  loops_table().draw(text, merged_loops(steps.loops));
}

Time wall_of(const StepParts& parts) {
  Time wall = 0;
  for (const StepPartRow& row : parts.rows) wall += row.wall();
  return wall;
}

// A long run shows its warm-up, its first steps and its slowest ones.
std::vector<StepRow> steps_to_show(const Steps& steps, const Style& style) {
  constexpr size_t kFirstRows = 12;
  if (steps.rows.size() <= style.most_rows()) return steps.rows;
  std::vector<StepRow> rows(steps.rows.begin(), steps.rows.begin() + kFirstRows);
  std::ranges::copy_if(steps.slowest, std::back_inserter(rows),
                       [last = rows.back().last](const StepRow& row) { return row.first > last; });
  std::ranges::sort(rows, {}, &StepRow::first);
  return rows;
}

}  // namespace

Table<StepPartRow> step_parts_table(const StepParts& parts) {
  using R = StepPartRow;
  using enum Unit;
  const auto share = [wall = wall_of(parts)](const R& r) { return percent_of(r.wall(), wall); };
  const bool communicates =
      std::ranges::any_of(parts.rows, [](const R& r) { return r.overlapped != 0 || r.not_overlapped != 0; });
  Table<R> table;
  table.add("part", "Part", text, &R::part);
  table.add("ns", "Time", duration, &R::wall);
  table.add("Share", percent, share, {.expendable = 2});
  table.add("", bar, [=](auto& r) { return share(r) / 100; }, {.expendable = 3});
  table.add("busy_ns", "Busy", duration, &R::busy, {.zero = "-"});
  table.add("idle_ns", "Idle", duration, &R::idle, {.zero = "-"});
  table.add("not_overlapped_ns", "Communication not overlapped", duration, &R::not_overlapped,
            {.is_shown = communicates, .zero = "-"});
  table.add("overlapped_ns", "Overlapped", duration, &R::overlapped,
            {.is_shown = communicates, .expendable = 1, .zero = "-"});
  return table;
}

std::string step_parts_title(const StepParts& parts) {
  return fmt::format("The mean step, {}, on {}", format_duration(wall_of(parts)), parts.device->label());
}

Json steps_as_json(const Steps& steps) {
  return merged(step_counts_as_json(steps), {{"rows", mean_step_table(steps).json(steps.rows)}});
}

void describe_steps(const Steps& steps, Text& text) {
  constexpr size_t kMostListed = 3;
  if (steps.count == 0) {
    text.note("No steps: " + steps.basis + ". Name them with --step-range, --step-kernel or --step-line.");
    return draw_loops(steps, text);
  }
  text.note(fmt::format("{}, {}. The median takes {}.", counted(steps.count, "step"), steps.basis,
                        format_duration(steps.median)));
  if (steps.warm_up != 0) text.note("Warm-up: " + listed(steps.rows, steps.warm_up) + ".");
  if (steps.outliers != 0) {
    text.note(fmt::format("{}: {}{}.", counted(steps.outliers, "outlier"), listed(steps.slowest, kMostListed),
                          steps.outliers > kMostListed ? " and others" : ""));
  }
  if (steps.on_host_clock) text.note("The log is sampled, so steps are timed by their launches on the host.");
  draw_loops(steps, text);
}

Text to_text(const StepSummary& summary, const Style& style) {
  Text text(style);
  const Steps& steps = summary.steps;
  const std::vector<StepRow> rows = steps_to_show(steps, style);
  text.table(mean_step_table(steps).grid(rows, style),
             steps.rows.size() - std::min(rows.size(), steps.rows.size()));
  if (steps.count != 0 && steps.launches_outside != 0) {
    text.note(fmt::format("In no step: {}, which took {}.", counted(steps.launches_outside, "command"),
                          format_duration(steps.outside.total)));
  }
  if (!summary.parts.rows.empty()) {
    text.line();
    text.heading(step_parts_title(summary.parts));
    step_parts_table(summary.parts).draw(text, summary.parts.rows);
  }
  if (!rows.empty()) text.line();
  describe_steps(steps, text);
  text.note(summary.completeness.verdict());
  return text;
}

std::string to_json(const StepSummary& summary) {
  return dumped(merged({{"by", "step"},
                        {"rows", step_totals_table(summary).json(summary.rows())},
                        {"steps", step_counts_as_json(summary.steps)},
                        {"step_parts", step_parts_table(summary.parts).json(summary.parts.rows)}},
                       counts_as_json(summary.completeness)));
}

std::string to_csv(const StepSummary& summary) { return step_totals_table(summary).csv(summary.rows()); }

}  // namespace clprof::results
