// `clprof diff` and `clprof compare`.
#include "results/diff.hpp"

#include <fmt/core.h>
#include <cmath>

#include "results/views/table.hpp"
#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

std::string total_of(const Amount& amount) {
  return amount.calls == 0 ? "-" : (amount.is_estimate ? "~" : "") + format_duration(amount.total);
}

std::string percent_cell(const Change& change) {
  const auto percent = change.percent();
  return percent && change.after.calls != 0 ? fmt::format("{:+.1f}%", *percent) : "";
}

Table<Change> change_table(const std::string& by) {
  using R = Change;
  using enum Unit;
  const auto calls = [](const R& r) {
    return format_count(r.before.calls) +
           (r.before.calls == r.after.calls ? "" : " > " + format_count(r.after.calls));
  };
  const auto interval = [](const R& r) -> std::string {
    if (const auto range = r.range()) return fmt::format("{:+.1f}% to {:+.1f}%", range->first, range->second);
    return r.verdict == Verdict::inconclusive ? "unknown" : "";
  };
  Table<R> table;
  table.add("name", capitalized(by), text, &R::name,
            {.shrinks_to = 20, .keeps_end = by == "line" || by == "module"});
  table.add("Calls", figure, calls, {.expendable = 4});
  table.add("old_calls", [](auto& r) { return r.before.calls; });
  table.add("new_calls", [](auto& r) { return r.after.calls; });
  table.add("old_total_ns", "Old", duration, [](auto& r) { return r.before.total; },
            {.expendable = 2, .cell = [](auto& r) { return total_of(r.before); }});
  table.add("new_total_ns", "New", duration, [](auto& r) { return r.after.total; },
            {.expendable = 3, .cell = [](auto& r) { return total_of(r.after); }});
  table.add("change_ns", &R::change);
  table.add("change_percent", "Change", percent, &R::percent, {.cell = percent_cell});
  table.add("95% range", figure, interval, {.expendable = 1});
  table.add("noise_ns", &R::noise);
  table.add("verdict", "Verdict", text, &R::verdict, {.before = kEnd});
  table.add("estimated", &R::is_estimate);
  table.add("low_percent", [](auto& r) { return r.range() ? Json(r.range()->first) : Json(); });
  table.add("high_percent", [](auto& r) { return r.range() ? Json(r.range()->second) : Json(); });
  table.add("old_name", [](auto& r) { return r.old_name.empty() ? r.name : r.old_name; }, {.views = kJson});
  table.add("would_settle", [](auto& r) { return or_null(!r.would_settle.empty(), r.would_settle); },
            {.views = kJson});
  return table;
}

// The first changes with their names shortened, and then the totals.
ChangeTable table_of(const std::string& by, const std::vector<Change>& changes, size_t most_rows,
                     const std::vector<Change>& totals = {}) {
  const size_t shown = std::min(changes.size(), most_rows);
  ChangeTable table{.changes = {changes.begin(), changes.begin() + shown},
                    .left_out = changes.size() - shown};
  table.changes.insert(table.changes.end(), totals.begin(), totals.end());
  table.grid = change_table(by).grid(table.changes, {});
  const Cut of_code = [](std::string_view name, size_t width) {
    return ellipsized_at_start(printable(name), width);
  };
  std::vector<std::string>& names = table.grid[0].cells;
  std::ranges::move(cut_apart({names.begin(), names.begin() + shown}, kLongestName,
                              by == "line" || by == "function" ? of_code : symbols::shorten_to_fit),
                    names.begin());
  return table;
}

std::string figures_of(const Change& change) {
  const std::string percent = percent_cell(change);
  return fmt::format("{}: {} to {}{}", symbols::shorten_to_fit(change.name, symbols::kUsualWidth),
                     total_of(change.before), total_of(change.after),
                     percent.empty() ? "" : " (" + percent + ")");
}

std::string finding(const Change& change, double limit) {
  const double size = std::abs(change.percent().value_or(0));
  switch (change.verdict) {
    case Verdict::same: return fmt::format("is the same, within {}%", limit);
    case Verdict::slower: return fmt::format("rose by {:.1f}%", size);
    case Verdict::faster: return fmt::format("fell by {:.1f}%", size);
    case Verdict::inconclusive: return "is too noisy to tell";
    default: return "is there on only one side";
  }
}

std::string headline_of(const Diff& diff) {
  const double limit = diff.limit.value_or(kUsualLimit);
  if (!diff.flaw.empty()) {
    const Change* const step = diff.by == "step" ? &diff.whole : nullptr;
    return "The totals cannot be compared, since a run may not have done all of its work." +
           (step ? " The median step " + finding(*step, limit) + "." : "");
  }
  std::string text = fmt::format("{} {}.", diff.by == "step" ? "The median step" : "Device time",
                                 finding(diff.whole, limit));
  if (diff.step) text += " The median step " + finding(*diff.step, limit) + ".";
  return diff.has_several_runs() && diff.wall ? text + " Wall time " + finding(*diff.wall, limit) + "."
                                              : text;
}

std::vector<std::string> notes_on(const Diff& diff, const ChangeTable& table) {
  std::vector<std::string> notes;
  if (!diff.flaw.empty()) notes.push_back(diff.flaw + ".");
  if (diff.peak_memory) {
    const auto [before, after] = *diff.peak_memory;
    notes.push_back(before == after ? fmt::format("Peak memory: {} in both", format_bytes(before))
                                    : fmt::format("Peak memory: {} to {} ({}{})", format_bytes(before),
                                                  format_bytes(after), after > before ? "+" : "",
                                                  format_bytes(after - before)));
  }
  if (diff.has_several_runs()) {
    notes.push_back(
        fmt::format("Times are the means of {} old and {} new runs. A verdict needs more proof than a range, "
                    "so that false alarms are rare.",
                    diff.runs[0], diff.runs[1]));
  } else {
    if (diff.wall)
      notes.push_back(fmt::format("Wall time, start-up included: {} to {}", total_of(diff.wall->before),
                                  total_of(diff.wall->after)));
    notes.emplace_back(
        "With one run a side, the ranges are from within the runs, and may miss how the machine drifted "
        "between them.");
  }
  const auto [fewer, more] = std::minmax(diff.device.before.calls, diff.device.after.calls);
  if (diff.is_of_imports && diff.by != "step" && more - fewer > fewer / 20)
    notes.emplace_back(
        "The files hold different numbers of commands. If they cover different numbers of steps, that alone "
        "changes the totals: use --by step.");
  if (diff.device.is_estimate())
    notes.emplace_back("~ marks an estimate from a sampled log; its error is part of the range.");
  // The whole matters most, and then the largest row.
  const Change* open = nullptr;
  for (const Change& change : table.changes) {
    if (change.verdict == Verdict::inconclusive && (!open || change.before.total > open->before.total))
      open = &change;
  }
  if (diff.whole.verdict == Verdict::inconclusive) open = &diff.whole;
  if (open && diff.flaw.empty())
    notes.push_back(fmt::format("To settle {}, it would take {}.",
                                symbols::shorten_to_fit(open->name, symbols::kUsualWidth),
                                open->would_settle));
  return notes;
}

}  // namespace

ChangeReport in_words(const Diff& diff, size_t most_rows) {
  std::vector<Change> totals{diff.whole};
  if (diff.step) totals.push_back(*diff.step);
  if (diff.has_several_runs() && diff.wall) totals.push_back(*diff.wall);
  ChangeReport report{headline_of(diff), {table_of(diff.by, diff.rows, most_rows, totals)}};
  if (!diff.causes.empty()) report.tables.push_back(table_of("cause", diff.causes, most_rows));
  report.notes = notes_on(diff, report.tables[0]);
  for (const Change& change : diff.regressions)
    report.failures.push_back(fmt::format("slower by more than {}%: {}", *diff.limit, figures_of(change)));
  for (const Change& change : diff.undecided) {
    report.failures.push_back(fmt::format(
        "could not tell whether it is slower by more than {}%: {}; that would take {}", *diff.limit,
        figures_of(change), change.would_settle.empty() ? "more runs a side" : change.would_settle));
  }
  if (!diff.refusal.empty()) report.failures.push_back(diff.refusal);
  return report;
}

Text to_text(const Diff& diff, const Style& style) {
  const ChangeReport report = in_words(diff, style.most_rows());
  Text text(style);
  for (const ChangeTable& table : report.tables) {
    text.table(table.grid, table.left_out);
    text.line();
  }
  text.note(report.headline);
  for (const std::string& note : report.notes) text.note(note);
  return text;
}

std::string to_json(const Diff& diff) {
  const Table<Change> table = change_table(diff.by);
  return dumped({{"by", diff.by},
                 {"rows", table.json(diff.rows)},
                 {"whole", table.object(diff.whole)},
                 {"old_wall_ns", diff.wall ? Json(diff.wall->before.total) : Json()},
                 {"new_wall_ns", diff.wall ? Json(diff.wall->after.total) : Json()},
                 {"complete", diff.is_complete},
                 {"flaw", or_null(!diff.flaw.empty(), diff.flaw)},
                 {"regressions", each_as_json(diff.regressions, &Change::name)},
                 {"undecided", each_as_json(diff.undecided, &Change::name)},
                 {"old_runs", diff.runs[0]},
                 {"new_runs", diff.runs[1]},
                 {"device", table.object(diff.device)},
                 {"wall", diff.wall ? table.object(*diff.wall) : Json()},
                 {"step", diff.step ? table.object(*diff.step) : Json()},
                 {"old_peak_bytes", diff.peak_memory ? Json(diff.peak_memory->first) : Json()},
                 {"new_peak_bytes", diff.peak_memory ? Json(diff.peak_memory->second) : Json()},
                 {"causes", table.json(diff.causes)}});
}

std::string to_csv(const Diff& diff) { return change_table(diff.by).csv(diff.rows); }

}  // namespace clprof::results
