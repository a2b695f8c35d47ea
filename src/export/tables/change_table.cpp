#include "export/tables/change_table.hpp"

#include <fmt/core.h>
#include <cmath>

#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::exports {
namespace {

using analysis::Amount;
using analysis::Change;
using analysis::Diff;
using analysis::Verdict;

std::string total_of(const Amount& amount) {
  return amount.calls == 0 ? "-" : (amount.is_estimate ? "~" : "") + format_duration(amount.total);
}

ChangeLine line_for(const Change& change, std::string name) {
  const uint64_t before = change.before.calls, after = change.after.calls;
  const auto percent = change.percent();
  const auto range = change.range();
  return {&change,
          std::move(name),
          format_count(before) + (before == after ? "" : " > " + format_count(after)),
          total_of(change.before),
          total_of(change.after),
          percent && after != 0 ? fmt::format("{:+.1f}%", *percent) : "",
          range ? fmt::format("{:+.1f}% to {:+.1f}%", range->first, range->second)
          : change.verdict == Verdict::inconclusive ? "unknown"
                                                    : ""};
}

ChangeTable table_of(std::string title, const std::vector<Change>& changes, size_t most_rows) {
  constexpr size_t kLongestName = 100;
  title[0] = static_cast<char>(std::toupper(title[0]));
  const size_t shown = std::min(changes.size(), most_rows);
  std::vector<std::string> names;
  for (size_t i = 0; i < shown; ++i) names.push_back(changes[i].name);
  const Cut of_code = [](std::string_view name, size_t width) {
    return ellipsized_at_start(printable(name), width);
  };
  names = cut_apart(names, kLongestName,
                    title == "Line" || title == "Function" ? of_code : symbols::shorten_to_fit);
  ChangeTable table{std::move(title), {}, changes.size() - shown};
  for (size_t i = 0; i < shown; ++i) table.lines.push_back(line_for(changes[i], names[i]));
  return table;
}

std::string figures_of(const Change& change) {
  const ChangeLine line = line_for(change, "");
  return fmt::format("{}: {} to {}{}", symbols::shorten_to_fit(change.name, symbols::kUsualWidth),
                     line.before, line.after, line.percent.empty() ? "" : " (" + line.percent + ")");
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
  const double limit = diff.limit.value_or(analysis::kUsualLimit);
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
  if (!diff.flaw.empty()) notes.push_back(printable(diff.flaw) + ".");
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
  const Change* open = nullptr;
  for (const ChangeLine& line : table.lines) {
    const bool matters_more =
        !open || (open != &diff.whole &&
                  (line.change == &diff.whole || line.change->before.total > open->before.total));
    if (line.change->verdict == Verdict::inconclusive && matters_more) open = line.change;
  }
  if (open && diff.flaw.empty())
    notes.push_back(fmt::format("To settle {}, it would take {}.",
                                symbols::shorten_to_fit(open->name, symbols::kUsualWidth),
                                open->would_settle));
  return notes;
}

}  // namespace

ChangeReport in_words(const Diff& diff, size_t most_rows) {
  ChangeReport report{headline_of(diff), {table_of(diff.by, diff.rows, most_rows)}};
  std::vector<ChangeLine>& lines = report.tables[0].lines;
  for (const Change* change : {&diff.whole, diff.step ? &*diff.step : nullptr,
                               diff.has_several_runs() && diff.wall ? &*diff.wall : nullptr}) {
    if (change) lines.push_back(line_for(*change, change->name));
  }
  if (!diff.causes.empty()) report.tables.push_back(table_of("cause", diff.causes, most_rows));
  report.notes = notes_on(diff, report.tables[0]);
  for (const Change& change : diff.regressions)
    report.failures.push_back(fmt::format("slower by more than {}%: {}", *diff.limit, figures_of(change)));
  for (const Change& change : diff.undecided) {
    report.failures.push_back(fmt::format(
        "could not tell whether it is slower by more than {}%: {}; that would take {}", *diff.limit,
        figures_of(change), change.would_settle.empty() ? "more runs a side" : change.would_settle));
  }
  if (!diff.refusal.empty()) report.failures.push_back(printable(diff.refusal));
  return report;
}

}  // namespace clprof::exports
