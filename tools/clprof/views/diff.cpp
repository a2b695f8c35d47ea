#include "views/diff.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::Change;
using analysis::Measure;

std::string name_of(const Change& change) {
  return ellipsized(printable(symbols::shorten(change.name)), kLongestName);
}

std::string total_of(const Measure& measure) {
  return measure.calls == 0 ? "-" : (measure.is_estimate ? "~" : "") + format_duration(measure.total);
}

std::string change_in_percent(const Change& change) {
  const std::optional<double> percent = change.percent();
  return percent && change.after.calls != 0 ? fmt::format("{:+.1f}%", *percent) : "";
}

}  // namespace

std::string as_text(const analysis::Diff& diff, const Terminal& terminal, bool all_rows) {
  const analysis::Comparison& comparison = diff.comparison;
  std::string title = diff.by;
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{
      {.title = title, .is_left_aligned = true, .shrinks_to = 20, .keeps_end = diff.by == "line"},
      {.title = "Calls", .expendable = 4},
      {.title = "Old", .expendable = 1},
      {.title = "New", .expendable = 2},
      {.title = "Change"},
      {.title = "Noise", .expendable = 3},
      {.title = "Verdict", .is_left_aligned = true}};
  const auto add = [&](const Change& row) {
    const uint64_t before = row.before.calls, after = row.after.calls;
    const std::string percent = change_in_percent(row);
    const double noise = 100 * static_cast<double>(row.noise) /
                         static_cast<double>(std::max<model::Time>(row.before.total, 1));
    add_row(columns,
            {name_of(row), format_count(before) + (before == after ? "" : " > " + format_count(after)),
             total_of(row.before), total_of(row.after), percent,
             percent.empty() ? "" : fmt::format("{:.1f}%", noise), std::string(to_string(row.verdict))});
  };
  const size_t shown = all_rows ? comparison.rows.size() : std::min(comparison.rows.size(), kUsualRows);
  for (size_t i = 0; i < shown; ++i) add(comparison.rows[i]);
  add(comparison.whole);
  std::string text = render_table(std::move(columns), terminal);
  if (shown < comparison.rows.size()) text += more_rows(comparison.rows.size() - shown) + "\n";
  if (comparison.whole.is_estimate())
    text += wrapped("~ marks an estimate from a sampled log; its error is part of the noise.", terminal);
  return text + "\n" +
         wrapped(fmt::format("Wall time, start-up included: {} to {}", format_duration(diff.old_wall),
                             format_duration(diff.new_wall)),
                 terminal);
}

std::string describe(const Change& change) {
  const std::string percent = change_in_percent(change);
  return fmt::format("{}: {} to {}{}", name_of(change), total_of(change.before), total_of(change.after),
                     percent.empty() ? "" : " (" + percent + ")");
}

}  // namespace clprof::cli
