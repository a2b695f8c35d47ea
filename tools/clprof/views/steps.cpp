#include "views/steps.hpp"

#include <fmt/format.h>

#include "analysis/summary/groups.hpp"
#include "export/json/explanation.hpp"
#include "export/tables/csv_text.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {
namespace {

using analysis::StepRow;
using analysis::Steps;
using trace::Time;

std::string title(const StepRow& row) {
  if (row.first == 0) return "(no step)";
  return row.steps() == 1 ? fmt::format("step {}", row.first)
                          : fmt::format("steps {}-{}", row.first, row.last);
}

// Each row as the summary's columns. Commands outside the steps come last, so that the totals add up.
void for_each_row(const Steps& steps, auto&& visit) {
  auto total = static_cast<double>(steps.outside.total);
  for (const StepRow& row : steps.rows) total += static_cast<double>(row.work.total);
  const auto add = [&](const StepRow& row) {
    const analysis::StepWork& work = row.work;
    const auto if_set = [](bool is_set, auto value) { return is_set ? Json(value) : Json(); };
    const bool is_timed = work.calls != 0, is_step = row.first != 0;
    visit(Json{{"name", title(row)},
               {"kind", nullptr},
               {"calls", work.calls},
               {"total_ns", work.total},
               {"percent", total > 0 ? 100 * static_cast<double>(work.total) / total : 0},
               {"mean_ns", if_set(is_timed, work.total / std::max<Time>(static_cast<Time>(work.calls), 1))},
               {"min_ns", if_set(is_timed, work.min)},
               {"median_ns", if_set(row.median >= 0, row.median)},
               {"p99_ns", if_set(row.p99 >= 0, row.p99)},
               {"max_ns", if_set(is_timed, work.max)},
               {"bytes", if_set(work.bytes != 0, work.bytes)},
               {"start_ns", if_set(is_step, row.start)},
               {"wall_ns", if_set(is_step, row.wall)},
               {"launches", row.launches},
               {"mark", to_string(row.mark)}});
  };
  for (const StepRow& row : steps.rows) add(row);
  if (steps.launches_outside != 0) add({.launches = steps.launches_outside, .work = steps.outside});
}

std::string listed(const std::vector<StepRow>& rows, size_t most) {
  std::vector<std::string> words;
  for (size_t i = 0; i < std::min(rows.size(), most); ++i)
    words.push_back(fmt::format("{} ({})", title(rows[i]), format_duration(rows[i].wall)));
  return fmt::format("{}", fmt::join(words, ", "));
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
    add_row(columns,
            {title(row), format_duration(row.start), format_duration(wall), share_bar(wall / scale, terminal),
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

std::string steps_csv(const Steps& steps) {
  std::string text =
      "name,kind,calls,total_ns,percent,mean_ns,min_ns,median_ns,p99_ns,max_ns,bytes,start_ns,wall_ns,"
      "launches,mark";
  text += exports::kCsvLineEnd;
  for_each_row(steps, [&](const Json& row) {
    for (const Json& cell : row) {
      text += cell.is_null()           ? ""
              : cell.is_string()       ? cell.get<std::string>()
              : cell.is_number_float() ? fmt::format("{:.4f}", cell.get<double>())
                                       : cell.dump();
      text += ',';
    }
    text.replace(text.size() - 1, 1, exports::kCsvLineEnd);
  });
  return text;
}

Json steps_json(const Steps& steps) {
  Json rows = Json::array();
  for_each_row(steps, [&](Json row) { rows.push_back(std::move(row)); });
  Json overview = exports::steps_as_json(steps);
  overview.erase("rows");
  return {{"by", "step"}, {"rows", std::move(rows)}, {"steps", std::move(overview)}};
}

}  // namespace clprof::cli
