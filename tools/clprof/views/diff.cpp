#include "views/diff.hpp"

#include <fmt/core.h>

#include "export/tables/csv_text.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::Change;
using analysis::Measure;

std::string name_of(const Change& change) {
  return ellipsized(printable(trace::shorten(change.name)), kLongestName);
}

std::string total_of(const Measure& measure) {
  return measure.calls == 0 ? "-" : (measure.is_estimate ? "~" : "") + format_duration(measure.total);
}

std::string percent_of(const Change& change) {
  const std::optional<double> percent = change.percent();
  return percent && change.after.calls != 0 ? fmt::format("{:+.1f}%", *percent) : "";
}

}  // namespace

std::string comparison_table(const analysis::Comparison& comparison, std::string title,
                             const Terminal& terminal, bool all_rows) {
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{{.title = title, .is_left_aligned = true, .shrinks_to = 20},
                                   {.title = "Calls", .expendable = 4},
                                   {.title = "Old", .expendable = 1},
                                   {.title = "New", .expendable = 2},
                                   {.title = "Change"},
                                   {.title = "Noise", .expendable = 3},
                                   {.title = "Verdict", .is_left_aligned = true}};
  const auto add = [&](const Change& row) {
    const uint64_t before = row.before.calls, after = row.after.calls;
    const std::string percent = percent_of(row);
    const double noise = 100 * static_cast<double>(row.noise) /
                         static_cast<double>(std::max<trace::Time>(row.before.total, 1));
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
  if (comparison.whole.before.is_estimate || comparison.whole.after.is_estimate)
    text += wrapped("~ marks an estimate from a sampled log; its error is part of the noise.", terminal);
  return text;
}

std::string describe(const Change& change) {
  const std::string percent = percent_of(change);
  return fmt::format("{}: {} to {}{}", name_of(change), total_of(change.before), total_of(change.after),
                     percent.empty() ? "" : " (" + percent + ")");
}

std::string comparison_csv(const analysis::Comparison& comparison) {
  std::string text =
      "name,old_calls,new_calls,old_total_ns,new_total_ns,change_ns,change_percent,noise_ns,verdict,"
      "estimated";
  text += exports::kCsvLineEnd;
  for (const Change& row : comparison.rows) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{}{}", exports::csv_field(row.name), row.before.calls,
                        row.after.calls, row.before.total, row.after.total, row.change(),
                        row.percent() ? fmt::format("{:.4f}", *row.percent()) : "", row.noise,
                        to_string(row.verdict), row.before.is_estimate || row.after.is_estimate,
                        exports::kCsvLineEnd);
  }
  return text;
}

Json as_json(const Change& change) {
  return {{"name", change.name},
          {"old_calls", change.before.calls},
          {"new_calls", change.after.calls},
          {"old_total_ns", change.before.total},
          {"new_total_ns", change.after.total},
          {"change_ns", change.change()},
          {"change_percent", or_null(change.percent())},
          {"noise_ns", change.noise},
          {"verdict", to_string(change.verdict)},
          {"estimated", change.before.is_estimate || change.after.is_estimate}};
}

}  // namespace clprof::cli
