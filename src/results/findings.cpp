#include "results/findings.hpp"

#include <fmt/format.h>

#include "results/shared.hpp"
#include "results/views/markdown.hpp"
#include "support/text.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

constexpr size_t kUsualAdvice = 3, kUsualLimits = 4;

std::span<const Advice> shown_advice(const Explanation& explanation, const Style& style) {
  return std::span(explanation.advice)
      .first(std::min(explanation.advice.size(), style.most_rows(kUsualAdvice)));
}

std::string sentences(std::initializer_list<std::string> all) {
  std::string text;
  for (const std::string& each : all) text += (text.empty() || each.empty() ? "" : " ") + each;
  return text;
}

// "A wait in a loop drains the device at solver.py:45: saves 77.6 ms, 27% of the run"
std::string heading_of(const Advice& advice, const Explanation& explanation) {
  if (!advice.forecast || !explanation.replayed) return advice.title;
  return fmt::format("{}: saves {}, {:.0f}% of the run", advice.title, format_duration(advice.saves),
                     percent_of(advice.saves, explanation.wall));
}

std::string per_step(const Advice& advice, const Explanation& explanation) {
  if (advice.bytes_per_step > 0)
    return fmt::format("It grows by {} a step.", format_bytes(advice.bytes_per_step));
  if (!advice.forecast || !explanation.replayed || explanation.steps.count <= 1) return "";
  const Time before = explanation.steps.median, after = advice.forecast->step;
  if (after <= 0 || after >= std::min(before, explanation.replayed->step) / 100 * 99) return "";
  return fmt::format("The median step falls from {} to {}.", format_duration(before), format_duration(after));
}

std::string line_of(const Advice& advice) {
  const Place* const place = advice.place;
  if (!place || place->source.empty()) return "";
  const std::string line = ellipsized(symbols::source_text(*place->frame, *place->process), kLongestName);
  return line.empty() ? "" : place->label + ": " + line;
}

std::string no_advice(const Explanation& explanation) {
  const bool is_short = !explanation.devices.empty() &&
                        busiest(explanation).wall(Phase::steady) < busiest(explanation).wall() / 5;
  return sentences({"No change that clprof knows of would save 2% of the run.",
                    is_short ? "Its steady state is too short for that, so record a longer run." : ""});
}

}  // namespace

Json advice_as_json(const Advice& advice) {
  return {{"rule", advice.rule},
          {"source", source_of(advice.place)},
          {"saves_ns", advice.saves},
          {"forecast_ns", advice.forecast ? Json(advice.forecast->wall) : Json()},
          {"step_forecast_ns", advice.forecast ? unless_zero(advice.forecast->step) : Json()},
          {"text", sentences({advice.title + ".", advice.evidence, advice.change, advice.premise})},
          {"title", advice.title},
          {"evidence", advice.evidence},
          {"change", advice.change},
          {"premise", advice.premise},
          {"bytes_per_step", or_null(advice.bytes_per_step > 0, advice.bytes_per_step)},
          {"full_at_step", unless_zero(advice.full_at_step)}};
}

std::string overview_of(const Explanation& explanation) {
  const Steps& steps = explanation.steps;
  return sentences(
      {explanation.overview,
       steps.count == 0
           ? ""
           : fmt::format("It has {}, {}; {} takes {}.", counted(steps.count, "step"), steps.basis,
                         steps.count == 1 ? "that" : "the median", format_duration(steps.median)),
       explanation.straggler ? explanation.on_ranks : ""});
}

void draw_advice(const Explanation& explanation, Text& text) {
  constexpr size_t kIndent = 3;
  if (explanation.advice.empty() && !explanation.replayed) return;
  text.line();
  text.heading("Advice");
  if (explanation.advice.empty()) text.paragraph(no_advice(explanation));
  size_t rank = 0;
  for (const Advice& advice : shown_advice(explanation, text.style())) {
    if (rank++ != 0) text.line();
    text.paragraph(fmt::format("{}. {}", rank, heading_of(advice, explanation)));
    for (const std::string& each : {line_of(advice), sentences({advice.evidence, advice.change}),
                                    sentences({advice.premise, per_step(advice, explanation)})}) {
      if (!each.empty()) text.paragraph(each, kIndent);
    }
  }
}

std::span<const std::string> shown_limits(const Explanation& explanation, const Style& style) {
  if (explanation.devices.empty()) return explanation.limits;
  return std::span(explanation.limits)
      .first(std::min(explanation.limits.size(), style.most_rows(kUsualLimits)));
}

std::string what_all_adds(const Explanation& explanation) {
  const auto more = [](size_t all, size_t shown, const char* noun) {
    return all > shown ? counted(all - shown, noun) + ", " : "";
  };
  return fmt::format("--all adds {}{}{}the idle gaps and the loops.",
                     more(explanation.advice.size(), kUsualAdvice, "more finding"),
                     more(explanation.limits.size(), kUsualLimits, "more limit"),
                     explanation.replayed ? "the critical path, " : "");
}

const DeviceLedger& busiest(const Explanation& explanation) {
  return *std::ranges::max_element(explanation.devices, {},
                                   [](const DeviceLedger& each) { return each.busy(); });
}

std::string ledger_title(const Explanation& explanation, const DeviceLedger& ledger, const Style& style) {
  const std::string title = explanation.model->title_of(*ledger.device);
  return style.all_rows || explanation.devices.size() == 1
             ? title
             : fmt::format("{}, the busiest of {}", title, counted(explanation.devices.size(), "device"));
}

std::string to_markdown(const Explanation& explanation, const Style& style) {
  std::string text = markdown_text(overview_of(explanation)) + "\n";
  if (explanation.advice.empty() && explanation.replayed)
    text += fmt::format("\n{}\n", no_advice(explanation));
  size_t rank = 0;
  for (const Advice& advice : shown_advice(explanation, style)) {
    text += fmt::format("\n### {}. {}\n", ++rank, markdown_text(heading_of(advice, explanation)));
    if (const std::string line = line_of(advice); !line.empty())
      text += "\n" + markdown_code(line, false) + "\n";
    for (const std::string& each : {sentences({advice.evidence, advice.change}),
                                    sentences({advice.premise, per_step(advice, explanation)})}) {
      if (!each.empty()) text += "\n" + markdown_text(each) + "\n";
    }
  }
  const auto add_table = [&](const std::string& title, Grid grid) {
    std::erase_if(grid, [](const TextColumn& column) { return column.heading.empty(); });
    text += fmt::format("\n### {}\n\n{}", markdown_text(title), markdown_table(grid));
  };
  for (const DeviceLedger& ledger : explanation.devices) {
    if (style.all_rows || &ledger == &busiest(explanation))
      add_table(ledger_title(explanation, ledger, style), causes_grid(ledger, style));
  }
  for (const auto& [title, grid] : model_grids(explanation, style)) add_table(title, grid);
  if (!explanation.limits.empty()) text += "\n### Limits\n\n";
  for (const std::string& limit : explanation.limits) text += "- " + markdown_text(limit) + "\n";
  return text;
}

}  // namespace clprof::results
