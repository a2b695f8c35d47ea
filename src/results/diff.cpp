// `clprof diff` and `clprof compare`.
#include "results/diff.hpp"

#include <fmt/format.h>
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

Table<Change> change_table(const std::string& by, const Style& style = {}) {
  using R = Change;
  using enum Unit;
  const auto calls = [arrow = style.has_unicode ? " → " : " -> "](const R& r) {
    return format_count(r.before.calls) +
           (r.before.calls == r.after.calls ? "" : arrow + format_count(r.after.calls));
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
  table.add("95% interval", figure, interval, {.expendable = 1});
  table.add("noise_ns", &R::noise);
  table.add("verdict", "Verdict", text, &R::verdict, {.before = kEnd});
  table.add("estimated", &R::is_estimate);
  table.add("low_percent", [](auto& r) { return r.range() ? Json(r.range()->first) : Json(); });
  table.add("high_percent", [](auto& r) { return r.range() ? Json(r.range()->second) : Json(); });
  table.add("old_name", [](auto& r) { return r.old_name.empty() ? r.name : r.old_name; }, {.views = kJson});
  table.add("would_settle", [](auto& r) { return or_null(!r.would_settle.empty(), r.would_settle); },
            {.views = kJson});
  table.add("old_kernels", [](auto& r) { return r.kernels ? Json((*r.kernels)[0]) : Json(); },
            {.views = kJson});
  table.add("new_kernels", [](auto& r) { return r.kernels ? Json((*r.kernels)[1]) : Json(); },
            {.views = kJson});
  return table;
}

// A row can matter if it has a hundredth of a side's time, and its change is proved or may be a hundredth of
// the old time.
std::vector<Change> worth_showing(const std::vector<Change>& changes, const Style& style) {
  Time before = 0, after = 0;
  for (const Change& change : changes) {
    before = saturating_add(before, change.before.total);
    after = saturating_add(after, change.after.total);
  }
  std::vector<Change> shown;
  for (const Change& change : changes) {
    const Time most_change = change.noise ? saturating_add(std::abs(change.change()), *change.noise)
                                          : std::max(change.before.total, change.after.total);
    const bool matters = (change.is_proven() || most_change >= before / 100) &&
                         (change.before.total >= before / 100 || change.after.total >= after / 100);
    if (shown.size() < style.most_rows() && (matters || style.all_rows)) shown.push_back(change);
  }
  return shown;
}

// The rows with their names shortened, and then the totals.
ChangeTable table_of(const std::string& by, const std::vector<Change>& changes, const Style& style,
                     const std::vector<Change>& totals = {}) {
  ChangeTable table{.changes = worth_showing(changes, style)};
  const size_t shown = table.changes.size();
  table.left_out = changes.size() - shown;
  table.changes.insert(table.changes.end(), totals.begin(), totals.end());
  table.grid = change_table(by, style).grid(table.changes, {});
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

bool may_be_zero(const Change& change) { return !change.noise || std::abs(change.change()) <= *change.noise; }

std::string finding(const Change& change, double limit) {
  const double size = std::abs(change.percent().value_or(0));
  switch (change.verdict) {
    case Verdict::same: return fmt::format("is the same, within {}%", limit);
    case Verdict::slower: return fmt::format("rose by {:.1f}%", size);
    case Verdict::faster: return fmt::format("fell by {:.1f}%", size);
    case Verdict::inconclusive:
      if (may_be_zero(change)) return change.noise ? "is too noisy to tell" : "has too few samples to tell";
      return fmt::format("seems to have {} by {:.1f}%, which is not proved",
                         change.change() > 0 ? "risen" : "fallen", size);
    default: return "is there on only one side";
  }
}

// In the table's order.
std::vector<Change> totals_shown(const Diff& diff) {
  std::vector<Change> totals{diff.whole};
  if (diff.step) totals.push_back(*diff.step);
  if (diff.has_several_runs() && diff.wall) totals.push_back(*diff.wall);
  return totals;
}

// Another profiler's file holds a window of its run, and nothing says that the two windows are alike.
bool may_cover_different_work(const Diff& diff) {
  const auto [fewer, more] = std::minmax(diff.device.before.calls, diff.device.after.calls);
  return diff.is_of_imports && diff.by != "step" && !diff.step && more - fewer > fewer / 20;
}

// What was proved comes first, then what is the same, and last what is still open. If no total has changed,
// it leads with the row that has changed most.
void write_headline(const Diff& diff, ChangeReport& report) {
  const double limit = diff.limit.value_or(kUsualLimit);
  if (!diff.flaw.empty()) {
    report.headline = "The totals cannot be compared, since a run may not have done all of its work.";
    if (diff.by == "step") report.headline += " The median step " + finding(diff.whole, limit) + ".";
    return;
  }
  std::vector<Change> totals = totals_shown(diff);
  std::vector<std::string> sentences;
  const ChangeTable& table = report.tables[0];
  if (const auto row = std::ranges::find_if(table.changes, &Change::is_proven);
      row != table.changes.end() && std::ranges::none_of(totals, &Change::is_proven) &&
      !may_cover_different_work(diff)) {
    report.subject = symbols::shorten_to_fit(row->name, symbols::kUsualWidth);
    if (row->kernels) report.subject = capitalized(report.subject);
    sentences.push_back(fmt::format(" {}, from {} to {}.", finding(*row, limit), total_of(row->before),
                                    total_of(row->after)));
  }
  std::ranges::stable_sort(totals, {}, [](const Change& each) {
    return std::pair(!each.is_proven(), each.verdict == Verdict::inconclusive);
  });
  for (const Change& total : totals) {
    const bool is_device = total.name == diff.device.name,
               is_wall = diff.wall && total.name == diff.wall->name;
    std::string sentence = is_device ? "Device time " : is_wall ? "Wall time " : "The median step ";
    sentence += finding(total, limit);
    if (is_device && diff.step && diff.differs_in(Aspect::steps))
      sentence += fmt::format(", with {} instead of {}", counted(diff.step->after.calls, "step"),
                              format_count(diff.step->before.calls));
    sentences.push_back(sentence + ".");
  }
  report.headline = fmt::format("{}", fmt::join(sentences, " "));
}

std::vector<std::string> preface_of(const Diff& diff) {
  std::vector<std::string> lines;
  for (const Difference& each : diff.differences) {
    lines.push_back(fmt::format("{} changed from {} to {}.", capitalized(std::string(to_string(each.aspect))),
                                each.before, each.after));
  }
  if (may_cover_different_work(diff))
    lines.emplace_back(
        "The files hold different numbers of commands. If they cover different numbers of steps, that alone "
        "changes the totals: use --by step.");
  if (diff.is_interrupted)
    lines.push_back(fmt::format("Interrupted after {} a side. An unfinished pair of runs is left out.",
                                counted(diff.runs[0], "run")));
  return lines;
}

// Many small rows may add up to a change that the rows which are shown do not explain.
std::optional<std::string> note_on_rest(const Diff& diff, const ChangeTable& table) {
  Change all, rest;
  std::set<std::string_view> shown;
  for (const Change& row : std::span(table.changes).first(diff.rows.size() - table.left_out))
    shown.insert(row.name);
  for (const Change& row : diff.rows) {
    all.before.total = saturating_add(all.before.total, row.before.total);
    if (shown.contains(row.name)) continue;
    rest.before.total = saturating_add(rest.before.total, row.before.total);
    rest.after.total = saturating_add(rest.after.total, row.after.total);
  }
  if (percent_of(std::abs(rest.change()), all.before.total) < 1) return std::nullopt;
  return fmt::format("The rows that are left out went from {} to {} in all.",
                     format_duration(rest.before.total), format_duration(rest.after.total));
}

std::vector<std::string> notes_on(const Diff& diff, const ChangeTable& table) {
  std::vector<std::string> notes;
  if (!diff.flaw.empty()) notes.push_back(diff.flaw + ".");
  if (const auto rest = note_on_rest(diff, table)) notes.push_back(*rest);
  if (std::ranges::any_of(table.changes, [](const Change& row) { return row.kernels.has_value(); }))
    notes.emplace_back("Kernels whose names are on only one side are grouped by their operator.");
  if (diff.peak_memory) {
    const auto [before, after] = *diff.peak_memory;
    notes.push_back(before == after ? fmt::format("Peak memory: {} in both", format_bytes(before))
                                    : fmt::format("Peak memory: {} to {} ({}{})", format_bytes(before),
                                                  format_bytes(after), after > before ? "+" : "",
                                                  format_bytes(after - before)));
  }
  if (diff.has_several_runs()) {
    notes.push_back(fmt::format(
        "Times are the means of {} old and {} new runs. A verdict needs more proof than an interval, "
        "so that false alarms are rare.",
        diff.runs[0], diff.runs[1]));
  } else {
    if (diff.wall)
      notes.push_back(fmt::format("Wall time, start-up included: {} to {}", total_of(diff.wall->before),
                                  total_of(diff.wall->after)));
    notes.emplace_back(
        "With one run a side, the intervals come from how steps or launches vary within a run. They cannot "
        "show how runs vary.");
  }
  const auto is_proven_by_rank = [](const Change& row) { return row.is_proven() && may_be_zero(row); };
  if (!diff.has_several_runs() && std::ranges::any_of(table.changes, is_proven_by_rank))
    notes.emplace_back(
        "Steps that never overlap are a change, even if an outlier makes the interval include zero.");
  if (diff.device.is_estimate())
    notes.emplace_back("~ marks an estimate from a sampled log; its error is part of the interval.");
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

ChangeReport in_words(const Diff& diff, const Style& style) {
  ChangeReport report{.preface = preface_of(diff),
                      .tables = {table_of(diff.by, diff.rows, style, totals_shown(diff))}};
  if (!diff.causes.empty()) report.tables.push_back(table_of("cause", diff.causes, style));
  write_headline(diff, report);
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
  const ChangeReport report = in_words(diff, style);
  Text text(style);
  for (const std::string& line : report.preface) text.note(line);
  if (!report.preface.empty()) text.line();
  for (const ChangeTable& table : report.tables) {
    text.table(table.grid, table.left_out);
    text.line();
  }
  text.note(report.subject + report.headline);
  for (const std::string& note : report.notes) text.note(note);
  return text;
}

std::string to_json(const Diff& diff) {
  const Table<Change> table = change_table(diff.by);
  const auto difference = [](const Difference& each) {
    return Json{{"what", to_string(each.aspect)}, {"old", each.before}, {"new", each.after}};
  };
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
                 {"causes", table.json(diff.causes)},
                 {"differences", each_as_json(diff.differences, difference)},
                 {"interrupted", diff.is_interrupted}});
}

std::string to_csv(const Diff& diff) { return change_table(diff.by).csv(diff.rows); }

}  // namespace clprof::results
