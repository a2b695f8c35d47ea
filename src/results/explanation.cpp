// `clprof explain`.
#include <fmt/core.h>

#include "results/shared.hpp"
#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

constexpr size_t kRowsInSection = 8;
constexpr size_t kUsualDevices = 4;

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

Json advice_as_json(const Advice& advice) {
  return {{"rule", advice.rule},
          {"source", source_of(advice.place)},
          {"saves_ns", advice.saves},
          {"text", advice.title + ". " + advice.evidence + " " + advice.change},
          {"title", advice.title},
          {"evidence", advice.evidence},
          {"change", advice.change},
          {"bytes_per_step", or_null(advice.bytes_per_step > 0, advice.bytes_per_step)},
          {"full_at_step", unless_zero(advice.full_at_step)}};
}

// Text has one of these tables for each phase, whose wall time the shares are of.
Table<Part> parts_table(const std::string& device, const char* heading = "", Time wall = 0,
                        bool all_rows = false) {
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
  table.add("count", "Gaps", count, &R::count, {.views = kCsv | kText, .expendable = 1});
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

void draw_causes(const DeviceLedger& ledger, Text& out) {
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
  std::erase_if(rows, [&](const R& r) { return whole(r) == 0; });
  Table<R> table;
  table.add("Cause", text, [](auto& r) { return r ? cause_in_words(*r) : "wall time"; });
  table.add("Steady", duration, steady, {.zero = "-"});
  table.add("Share", percent, share);
  table.add("", bar, [&](auto& r) { return r ? share(r) / 100 : 0; }, {.expendable = 4});
  table.add("Start-up", duration, start_up, {.expendable = 1, .zero = "-"});
  table.add("Wind-down", duration, wind_down, {.expendable = 3, .zero = "-"});
  table.add("Whole run", duration, whole, {.expendable = 2});
  table.draw(out, rows);
}

void draw_idle_parts(const DeviceLedger& ledger, Phase phase, const char* heading, size_t most, Text& text) {
  const bool all_rows = text.style().all_rows;
  const Time wall = ledger.wall(phase);
  std::vector<Part> rows;
  for (const Part& part : ledger.parts) {
    if (part.phase != phase || part.cause == Cause::kernel || part.cause == Cause::transfer) continue;
    if (!all_rows && (rows.size() == most || part.time < wall / 100)) break;
    rows.push_back(part);
  }
  if (!rows.empty()) text.line();
  parts_table("", heading, wall, all_rows).draw(text, rows);
}

void begin_section(std::string_view heading, Text& text) {
  text.line();
  text.heading(heading);
}

void draw_devices(const Explanation& explanation, Text& text) {
  std::vector<const DeviceLedger*> ledgers;
  ledgers.reserve(explanation.devices.size());
  for (const DeviceLedger& ledger : explanation.devices) ledgers.push_back(&ledger);
  const bool is_cut = ledgers.size() > text.style().most_rows(kUsualDevices);
  if (is_cut) {
    std::ranges::stable_sort(ledgers, std::greater(), [](const DeviceLedger* each) { return each->busy(); });
    ledgers = {ledgers.front(), ledgers.back()};
  }
  for (const DeviceLedger* ledger : ledgers) {
    begin_section(explanation.model->title_of(*ledger->device), text);
    draw_causes(*ledger, text);
    draw_idle_parts(*ledger, Phase::steady, "Idle when steady", kRowsInSection, text);
    draw_idle_parts(*ledger, Phase::start_up, "Idle in start-up", kRowsInSection / 2, text);
  }
  if (is_cut)
    text.paragraph(fmt::format("(the most and least busy of {} devices: --all)", explanation.devices.size()));
}

void draw_ranks(const Explanation& explanation, Text& text) {
  if (explanation.collectives.empty() && explanation.on_ranks.empty()) return;
  begin_section("Ranks", text);
  if (!explanation.on_ranks.empty()) text.paragraph(explanation.on_ranks);
  collectives_table().draw(text, explanation.collectives, text.style().most_rows(kRowsInSection / 2));
}

void draw_tensor_cores(const TensorReport& report, Text& text) {
  if (report.kernels.empty()) return;
  begin_section("Tensor cores", text);
  const auto share = [&](TensorUse use) { return percent_of(report.all.time_of(use), report.all.total()); };
  text.paragraph(
      fmt::format("Of the kernels' time, going by their names: yes {:.1f}%, no {:.1f}%, unknown {:.1f}%.",
                  share(TensorUse::yes), share(TensorUse::no), share(TensorUse::unknown)));
  const Style& style = text.style();
  for (const bool of_operators : {false, true}) {
    const std::span rows(of_operators ? report.operators : report.kernels);
    const size_t shown = std::min(rows.size(), style.most_rows(kRowsInSection));
    Grid grid = tensor_table(of_operators).grid(rows.first(shown), style);
    grid[0].cells = cut_apart(grid[0].cells, style.all_rows ? kLongestName : 70, symbols::shorten_to_fit);
    if (of_operators && !rows.empty()) text.line();
    text.table(std::move(grid), rows.size() - shown);
  }
}

void draw_advice(const std::vector<Advice>& all, Text& text) {
  constexpr size_t kIndent = 3;
  begin_section("Advice", text);
  if (all.empty()) text.paragraph("None: no rule found a loss that is worth a change.");
  size_t rank = 0;
  for (const Advice& advice : all) {
    if (rank++ != 0) text.line();
    text.paragraph(fmt::format("{}. {}: {}", rank, advice.title,
                               advice.bytes_per_step > 0 ? format_bytes(advice.bytes_per_step) + " a step"
                                                         : "up to " + format_duration(advice.saves)));
    if (const Place* place = advice.place; place && !place->source.empty()) {
      const std::string line = ellipsized(symbols::source_text(*place->frame, *place->process), kLongestName);
      if (!line.empty()) text.paragraph(place->label + ": " + line, kIndent);
    }
    text.paragraph(advice.evidence, kIndent);
    text.paragraph(advice.change, kIndent);
  }
}

}  // namespace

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
  for (const TensorUse use : {TensorUse::yes, TensorUse::no, TensorUse::unknown}) {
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
          {"steps", steps_as_json(explanation.steps)},
          {"tensor_cores",
           {{"kernels", tensor_table(false).json(explanation.tensor_cores.kernels)},
            {"operators", tensor_table(true).json(explanation.tensor_cores.operators)}}},
          {"collectives", collectives_table().json(explanation.collectives)},
          {"slowest_rank", explanation.straggler ? Json(explanation.straggler->rank) : Json()},
          {"limits", explanation.limits}};
}

Text to_text(const Explanation& explanation, const Style& style) {
  Text text(style);
  text.paragraph(explanation.headline);
  if (!explanation.devices.empty()) {
    draw_devices(explanation, text);
    begin_section("Steps", text);
    describe_steps(explanation.steps, text);
    draw_ranks(explanation, text);
  }
  draw_tensor_cores(explanation.tensor_cores, text);
  if (!explanation.devices.empty() || !explanation.advice.empty()) draw_advice(explanation.advice, text);
  if (!explanation.limits.empty()) begin_section("Limits", text);
  for (const std::string& limit : explanation.limits) text.paragraph(limit);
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
