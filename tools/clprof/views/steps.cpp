#include "views/steps.hpp"

#include <fmt/format.h>

#include "support/text.hpp"
#include "support/units.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::StepRow;
using analysis::Steps;
using model::Time;

std::string listed(const std::vector<StepRow>& rows, size_t most) {
  std::vector<std::string> words;
  for (size_t i = 0; i < std::min(rows.size(), most); ++i)
    words.push_back(fmt::format("{} ({})", rows[i].title(), format_duration(rows[i].wall)));
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string steps_table(const Steps& steps, const Terminal& terminal, bool all_rows) {
  constexpr size_t kFirstRows = 12;
  std::vector<StepRow> rows = steps.rows;
  if (!all_rows && rows.size() > kUsualRows) {
    rows.resize(kFirstRows);
    const uint64_t last_shown = rows.back().last;
    std::ranges::copy_if(steps.slowest, std::back_inserter(rows),
                         [&](const StepRow& row) { return row.first > last_shown; });
    std::ranges::sort(rows, {}, &StepRow::first);
  }
  std::vector<TableColumn> columns{{.title = "Step", .is_left_aligned = true},
                                   {.title = "Start", .expendable = 4},
                                   {.title = "Wall"},
                                   {.is_left_aligned = true, .expendable = 5},
                                   {.title = "Device", .expendable = 1},
                                   {.title = "Commands", .expendable = 3},
                                   {.is_left_aligned = true, .expendable = 2}};
  // The bars would show nothing if warm-up set their scale.
  const double scale = 2 * static_cast<double>(std::max<Time>(steps.median, 1));
  for (const StepRow& row : rows) {
    const auto count = static_cast<double>(row.steps());
    const double wall = static_cast<double>(row.wall) / count;
    add_row(columns, {row.title(), format_duration(row.start), format_duration(wall),
                      share_bar(wall / scale, terminal),
                      steps.on_host_clock ? "" : format_duration(static_cast<double>(row.work.total) / count),
                      format_count(row.launches / row.steps()), std::string(to_string(row.mark))});
  }
  std::string text = render_table(std::move(columns), terminal);
  if (rows.size() < steps.rows.size()) text += more_rows(steps.rows.size() - rows.size()) + "\n";
  if (steps.count != 0 && steps.launches_outside != 0) {
    text += wrapped(fmt::format("In no step: {}, which took {}.", counted(steps.launches_outside, "command"),
                                format_duration(steps.outside.total)),
                    terminal);
  }
  return text;
}

}  // namespace

std::string describe_steps(const Steps& steps, const Terminal& terminal) {
  constexpr size_t kMostListed = 3;
  if (steps.count == 0) {
    return wrapped(fmt::format("No steps: {}. Name them with --step-range, --step-kernel or --step-line.",
                               printable(steps.basis)),
                   terminal);
  }
  std::string text = wrapped(fmt::format("{}, {}. The median takes {}.", counted(steps.count, "step"),
                                         printable(steps.basis), format_duration(steps.median)),
                             terminal);
  if (steps.warm_up != 0) text += wrapped("Warm-up: " + listed(steps.rows, steps.warm_up) + ".", terminal);
  if (steps.outliers != 0) {
    text += wrapped(
        fmt::format("{}: {}{}.", counted(steps.outliers, "outlier"), listed(steps.slowest, kMostListed),
                    steps.outliers > kMostListed ? " and others" : ""),
        terminal);
  }
  if (steps.on_host_clock)
    text += wrapped("The log is sampled, so steps are timed by their launches on the host.", terminal);
  return text;
}

std::string as_text(const analysis::StepSummary& summary, const Terminal& terminal, bool all_rows) {
  const std::string table = steps_table(summary.steps, terminal, all_rows);
  return (table.empty() ? "" : table + "\n") + describe_steps(summary.steps, terminal) +
         wrapped(summary.completeness.verdict(), terminal);
}

}  // namespace clprof::cli
