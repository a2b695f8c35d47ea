// `clprof explain`.
#include <fmt/core.h>

#include "results/findings.hpp"
#include "results/shared.hpp"
#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

std::string cause_in_words(Cause cause) {
  std::string words(to_string(cause));
  std::ranges::replace(words, '_', ' ');
  return words;
}

Json running_as_json(const Running& running) {
  return {{"source", source_of(running.place)},
          {"function", running.function},
          {"call", running.call},
          {"range", running.ranges},
          {"state", or_null(running.samples.has_value(), model::to_string(running.state))},
          {"ns", running.time},
          {"samples", json_of(running.samples)},
          {"text", running.describe()},
          {"leaves", each_as_json(running.leaves, leaf_as_json)}};
}

}  // namespace

Table<Part> parts_table(const std::string& device, const char* heading, Time wall, bool all_rows) {
  using R = Part;
  using enum Unit;
  const auto running = [](const R& r) {
    return or_null(!r.running.empty(), each_as_json(r.running, running_as_json));
  };
  const auto awaited = [](const R& r) {
    return !r.awaited ? nullptr : r.awaited->kind == model::Kind::signal ? r.awaited->call : r.awaited->name;
  };
  const auto largest_running = [=](const R& r) {
    std::vector<std::string> lines;
    for (size_t i = 0; i < r.running.size(); ++i) {
      const Running& each = r.running[i];
      const bool matters =
          i < 3 && each.samples.value_or(2) > 1 && each.time >= std::max(r.time / 20, wall / 100);
      if (!all_rows && !matters) continue;
      lines.push_back(each.describe());
      if (!all_rows && each.time < wall / 10) continue;
      for (const Leaf& leaf : each.leaves) lines.push_back("  " + leaf.describe());
    }
    return lines;
  };
  Table<R> table;
  table.add("device", [=](auto&) { return device; }, {.views = kCsv});
  table.add("phase", &R::phase, {.views = kCsv});
  table.add("cause", heading, text, &R::cause,
            {.expendable = 2, .cell = [](auto& r) { return cause_in_words(r.cause); }});
  table.add("ns", "Time", duration, &R::time);
  table.add("Share", percent, [=](auto& r) { return percent_of(r.time, wall); }, {.expendable = 3});
  table.add("count", "Times", count, &R::count, {.views = kCsv | kText, .expendable = 1});
  table.add("source", [](auto& r) { return source_of(r.place); });
  table.add("phase", &R::phase, {.views = kJson});
  table.add("count", &R::count, {.views = kJson});
  table.add("after", [](auto& r) { return source_of(r.after); });
  table.add("before", [](auto& r) { return source_of(r.next); });
  table.add("text", "Where", text, &R::describe, {.shrinks_to = 48, .below = largest_running});
  table.add("running", running, {.views = kJson, .is_sparse = true});
  table.add("running", [](auto& r) { return r.running.empty() ? "" : r.running[0].describe(); },
            {.views = kCsv});
  table.add("awaited", awaited, {.views = kJson, .is_sparse = true});
  return table;
}

namespace {

Table<CollectiveRow> collectives_table() {
  using R = CollectiveRow;
  using enum Unit;
  Table<R> table;
  table.add("name", "Collective, in all ranks", text, [](auto& r) { return r.site->name; },
            {.shrinks_to = 24, .cell = &R::name});
  table.add("operation", &R::operation);
  table.add("source", "Source", place, [](auto& r) { return r.site->source_line(); },
            {.before = kEnd, .expendable = 1});
  table.add("communicator", "Among", text, &R::group_name, {.before = "Source", .expendable = 4});
  table.add("calls", "Calls", count, &R::calls, {.expendable = 2});
  table.add("bytes", "Bytes", bytes, [](auto& r) { return unless_zero(r.bytes); },
            {.before = "Among", .expendable = 3});
  table.add("ns", "Time", duration, &R::time);
  table.add("waiting_ns", "Waiting", duration, &R::waiting, {.zero = "-"});
  return table;
}

Table<SummaryRow> families_table() {
  using R = SummaryRow;
  using enum Unit;
  Table<R> table;
  table.add("name", "Family", text, &R::name);
  table.add("calls", "Calls", count, &R::calls, {.expendable = 2});
  table.add("total_ns", "Total", duration, &R::total, {.is_estimate = &R::is_estimate});
  table.add("percent", "Share", percent, &R::percent);
  table.add("", bar, [](auto& r) { return r.percent / 100; }, {.expendable = 3});
  add_tensor_cores(table);
  return table;
}

// A program's own kernels are `other`, and a table of those and its copies says nothing new.
bool has_known_families(std::span<const SummaryRow> families) {
  double known = 0, other = 0;
  for (const SummaryRow& row : families) {
    if (row.name != to_string(model::Family::copy))
      (row.name == to_string(model::Family::other) ? other : known) += row.percent;
  }
  return known > other;
}

Json ledger_as_json(const model::Model& model, const DeviceLedger& ledger) {
  const auto phase_as_json = [&](Phase phase) -> Json {
    const auto index = static_cast<size_t>(phase);
    return {{"phase", to_string(phase)},
            {"from_ns", ledger.phase_bounds[index]},
            {"until_ns", ledger.phase_bounds[index + 1]},
            {"ns", ledger.wall(phase)}};
  };
  return {{"name", model.title_of(*ledger.device)},
          {"wall_ns", ledger.wall()},
          {"busy_ns", ledger.busy()},
          {"phases", each_as_json(kPhases, phase_as_json)},
          {"parts", parts_table("").json(ledger.parts)}};
}

}  // namespace

// Without --all, a cause that takes under a hundredth of the steady state and of the run has no row.
Grid causes_grid(const DeviceLedger& ledger, const Style& style) {
  using R = std::optional<Cause>;  // none in the last row, which is the wall time
  using enum Unit;
  const auto time_in = [&](Phase phase) {
    return [&ledger, phase](const R& r) { return r ? ledger.total(phase, *r) : ledger.wall(phase); };
  };
  const auto steady = time_in(Phase::steady), start_up = time_in(Phase::start_up),
             wind_down = time_in(Phase::wind_down);
  const auto whole = [&](const R& r) { return start_up(r) + steady(r) + wind_down(r); };
  const auto share = [&](const R& r) { return percent_of(steady(r), ledger.wall(Phase::steady)); };
  std::vector<R> rows(kCauses + 1);
  for (size_t i = 0; i < kCauses; ++i) rows[i] = static_cast<Cause>(i);
  std::erase_if(rows, [&](const R& r) {
    return whole(r) == 0 || (!style.all_rows && share(r) < 1 && whole(r) < ledger.wall() / 100);
  });
  Table<R> table;
  table.add("Cause", text, [](auto& r) { return r ? cause_in_words(*r) : "wall time"; });
  table.add("Steady", duration, steady, {.zero = "-"});
  table.add("Share", percent, share);
  table.add("", bar, [&](auto& r) { return r ? share(r) / 100 : 0; }, {.expendable = 4});
  table.add("Start-up", duration, start_up, {.expendable = 1, .zero = "-"});
  table.add("Wind-down", duration, wind_down, {.expendable = 3, .zero = "-"});
  table.add("Whole run", duration, whole, {.expendable = 2});
  return table.grid(rows, style);
}

namespace {

void draw_idle_parts(const DeviceLedger& ledger, Phase phase, const char* heading, Text& text) {
  std::vector<Part> rows;
  std::ranges::copy_if(ledger.parts, std::back_inserter(rows),
                       [&](const Part& part) { return part.phase == phase && !is_busy(part.cause); });
  if (!rows.empty()) text.line();
  parts_table("", heading, ledger.wall(phase), true).draw(text, rows);
}

void begin_section(std::string_view heading, Text& text) {
  text.line();
  text.heading(heading);
}

void draw_devices(const Explanation& explanation, Text& text) {
  for (const DeviceLedger& ledger : explanation.devices) {
    if (!text.style().all_rows && &ledger != &busiest(explanation)) continue;
    begin_section(ledger_title(explanation, ledger, text.style()), text);
    text.table(causes_grid(ledger, text.style()));
    if (!text.style().all_rows) continue;
    draw_idle_parts(ledger, Phase::steady, "Idle when steady", text);
    draw_idle_parts(ledger, Phase::start_up, "Idle in start-up", text);
  }
}

void draw_ranks(const Explanation& explanation, Text& text) {
  if (explanation.collectives.empty() && explanation.on_ranks.empty()) return;
  begin_section("Ranks", text);
  if (!explanation.on_ranks.empty()) text.paragraph(explanation.on_ranks);
  collectives_table().draw(text, explanation.collectives);
}

void draw_tensor_cores(const TensorReport& report, Text& text) {
  if (report.kernels.empty()) return;
  begin_section("Tensor cores", text);
  const auto share = [&](model::TensorUse use) {
    return percent_of(report.all.time_of(use), report.all.total());
  };
  text.paragraph(fmt::format(
      "Of the kernels' time, going by their names: yes {:.1f}%, no {:.1f}%, unknown {:.1f}%.",
      share(model::TensorUse::yes), share(model::TensorUse::no), share(model::TensorUse::unknown)));
  for (const bool of_operators : {false, true}) {
    const std::span rows(of_operators ? report.operators : report.kernels);
    Grid grid = tensor_table(of_operators).grid(rows, text.style());
    grid[0].cells = cut_apart(grid[0].cells, kLongestName, symbols::shorten_to_fit);
    if (of_operators && !rows.empty()) text.line();
    text.table(std::move(grid));
  }
}

void draw_details(const Explanation& explanation, Text& text) {
  if (!explanation.critical_path.empty()) text.line();
  draw_path(explanation.critical_path, explanation.wall, kUsualRows, text);
  if (!explanation.devices.empty()) {
    begin_section("Steps", text);
    describe_steps(explanation.steps, text);
    draw_ranks(explanation, text);
  }
  draw_tensor_cores(explanation.tensor_cores, text);
}

}  // namespace

std::vector<std::pair<std::string, Grid>> model_grids(const Explanation& explanation, const Style& style) {
  std::vector<std::pair<std::string, Grid>> grids;
  if (const StepParts& parts = explanation.step_parts; !parts.rows.empty())
    grids.emplace_back(step_parts_title(parts), step_parts_table(parts).grid(parts.rows, style));
  if (has_known_families(explanation.families)) {
    std::vector<SummaryRow> rows = explanation.families;
    std::erase_if(rows, [&](const SummaryRow& row) { return !style.all_rows && row.percent < 1; });
    grids.emplace_back("Device time by family", families_table().grid(rows, style));
  }
  return grids;
}

void draw_path(std::span<const Part> parts, Time wall, size_t most, Text& text) {
  const auto small = std::ranges::find_if(parts, [&](const Part& part) { return part.time < wall / 200; });
  parts_table("", "Critical path", wall)
      .draw(text, parts.first(std::min<size_t>(small - parts.begin(), most)));
}

Table<TensorRow> tensor_table(bool of_operators) {
  using R = TensorRow;
  using enum Unit;
  Table<R> table;
  table.add("name", of_operators ? "Operator" : "Kernel", text, &R::name, {.shrinks_to = 24});
  table.add("use", "Tensor cores", text, &R::use, {.views = kPage});
  table.add("use", "Use", text, &R::use, {.views = kJson | kText});
  table.add("rule", "Rule", text, &R::rule, {.expendable = 1, .shrinks_to = 24});
  table.add("ns", "Total", duration, &R::total,
            {.views = of_operators ? kJson | kText : kData | kShown, .before = "Use"});
  if (!of_operators) return table;
  for (const model::TensorUse use :
       {model::TensorUse::yes, model::TensorUse::no, model::TensorUse::unknown}) {
    const std::string word(to_string(use));
    table.add(word + "_ns", capitalized(word), duration, [=](auto& r) { return r.time_of(use); },
              {.views = kJson | kPage, .before = "Rule"});
  }
  return table;
}

Json explanation_as_json(const Explanation& explanation) {
  const auto device_as_json = [&](const DeviceLedger& each) {
    return ledger_as_json(*explanation.model, each);
  };
  return {{"headline", explanation.headline},
          {"devices", each_as_json(explanation.devices, device_as_json)},
          {"advice", each_as_json(explanation.advice, advice_as_json)},
          {"replay",
           {{"recorded_ns", explanation.wall},
            {"replayed_ns", explanation.replayed ? Json(explanation.replayed->wall) : Json()}}},
          {"critical_path", parts_table().json(explanation.critical_path)},
          {"steps", steps_as_json(explanation.steps)},
          {"tensor_cores",
           {{"kernels", tensor_table(false).json(explanation.tensor_cores.kernels)},
            {"operators", tensor_table(true).json(explanation.tensor_cores.operators)}}},
          {"collectives", collectives_table().json(explanation.collectives)},
          {"slowest_rank", explanation.straggler ? Json(explanation.straggler->rank) : Json()},
          {"families", families_table().json(explanation.families)},
          {"step_parts", step_parts_table(explanation.step_parts).json(explanation.step_parts.rows)},
          {"limits", explanation.limits}};
}

Text to_text(const Explanation& explanation, const Style& style) {
  Text text(style);
  text.paragraph(overview_of(explanation));
  draw_advice(explanation, text);
  draw_devices(explanation, text);
  for (auto& [title, grid] : model_grids(explanation, style)) {
    begin_section(title, text);
    text.table(std::move(grid));
  }
  if (style.all_rows) draw_details(explanation, text);
  if (!explanation.limits.empty()) begin_section("Limits", text);
  for (const std::string& limit : shown_limits(explanation, style)) text.paragraph(limit);
  if (!style.all_rows && !explanation.devices.empty()) {
    text.line();
    text.paragraph(what_all_adds(explanation));
  }
  return text;
}

std::string to_json(const Explanation& explanation) {
  return dumped(merged(explanation_as_json(explanation), counts_as_json(explanation.completeness)));
}

std::string to_csv(const Explanation& explanation) {
  std::string text = parts_table("").csv({});
  for (const DeviceLedger& ledger : explanation.devices)
    text += parts_table(explanation.model->title_of(*ledger.device)).csv(ledger.parts, false);
  return text;
}

}  // namespace clprof::results
