// `clprof forecast`.
#include "analysis/forecast/forecast.hpp"

#include <fmt/format.h>

#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

struct Row : Forecast::Figures {
  const char* key;
  const char* name;

  std::optional<double> percent() const {
    if (!forecast || !replayed || *replayed == 0) return std::nullopt;
    return percent_of(*forecast - *replayed, *replayed);
  }
};

std::vector<Row> rows_of(const Forecast& forecast) {
  std::vector<Row> rows{{forecast.run, "run", "wall time"}};
  if (forecast.step) rows.push_back({*forecast.step, "step", "median step"});
  return rows;
}

Table<Row> figures_table() {
  using enum Unit;
  Table<Row> table;
  table.add("of", "", text, &Row::key, {.views = kCsv | kText, .cell = &Row::name});
  table.add("recorded_ns", "Recorded", duration, &Row::recorded);
  table.add("replayed_ns", "Replayed", duration, &Row::replayed, {.expendable = 2});
  table.add("forecast_ns", "Forecast", duration, &Row::forecast);
  table.add("low_ns", &Row::low);
  table.add("high_ns", &Row::high);
  table.add("Range", figure, [](auto& r) { return r.low && r.high ? format_range(*r.low, *r.high) : ""; },
            {.expendable = 1});
  table.add("Change", figure,
            [](auto& r) { return r.percent() ? fmt::format("{:+.1f}%", r.percent().value_or(0)) : ""; });
  return table;
}

std::string describe(const Hypothesis& change, const Matched& matched) {
  std::vector<std::string> parts;
  if (matched.commands != 0) {
    parts.push_back(fmt::format("{} that took {}", counted(matched.commands, "command"),
                                format_duration(matched.device_time)));
  } else if (matched.device_time > 0) {
    parts.push_back(format_duration(matched.device_time) + " on the device");
  }
  if (matched.host_time > 0) parts.push_back(format_duration(matched.host_time) + " on the host");
  if (matched.waits != 0) parts.push_back(counted(matched.waits, "wait"));
  return fmt::format("{} matches {}.", change.text, fmt::join(parts, ", "));
}

}  // namespace

Text to_text(const Forecast& forecast, const Style& style) {
  constexpr size_t kUsualParts = 5;
  Text text(style);
  if (!forecast.no_forecast.empty()) {
    text.paragraph("There is no forecast, because " + forecast.no_forecast + ".");
    return text;
  }
  for (size_t i = 0; i < forecast.changes.size(); ++i)
    text.note(describe(forecast.changes[i], forecast.matched[i]));
  if (!forecast.changes.empty()) text.line();
  figures_table().draw(text, rows_of(forecast));
  text.note((forecast.step ? "Steps: " : "No steps: ") + forecast.steps_basis + ".");
  if (!forecast.doubt.empty()) text.paragraph(forecast.doubt);
  if (forecast.path.empty()) return text;
  text.line();
  text.paragraph(fmt::format("The steady state's critical path {} {}.",
                             forecast.changes.empty() ? "is" : "is then", forecast.limited_by));
  text.line();
  draw_path(forecast.path, forecast.run.forecast.value_or(0), style.most_rows(kUsualParts), text);
  return text;
}

std::string to_json(const Forecast& forecast) {
  Json changes = Json::array();
  for (size_t i = 0; i < forecast.matched.size(); ++i) {
    const auto& [commands, device_time, host_time, waits] = forecast.matched[i];
    changes.push_back({{"change", forecast.changes[i].text},
                       {"commands", commands},
                       {"device_ns", device_time},
                       {"host_ns", host_time},
                       {"waits", waits}});
  }
  Json json = {{"run", nullptr}, {"step", nullptr}};
  for (const Row& row : rows_of(forecast)) json[row.key] = figures_table().object(row);
  json.update({{"no_forecast", or_null(!forecast.no_forecast.empty(), forecast.no_forecast)},
               {"changes", changes},
               {"limited_by", or_null(!forecast.limited_by.empty(), forecast.limited_by)},
               {"doubt", or_null(!forecast.doubt.empty(), forecast.doubt)},
               {"critical_path", parts_table().json(forecast.path)}});
  return dumped(merged(json, counts_as_json(forecast.completeness)));
}

std::string to_csv(const Forecast& forecast) { return figures_table().csv(rows_of(forecast)); }

}  // namespace clprof::results
