#include "analysis/forecast/forecast.hpp"

namespace clprof::analysis {
namespace {

// A change may bring out lags that the recording hides behind other work. The range has them at nothing and
// at twice their usual length, and sampled host code at the ends of its 95% confidence interval.
enum Lane : uint8_t { kExpected, kUnchanged, kShortest, kLongest };

// A long delay with no known cause may be a wait for something that the change moves too.
void fill(Forecast::Figures& figures, std::span<const Outcome> outcomes, Time Outcome::*of,
          Time unexplained) {
  const Time expected = outcomes[kExpected].*of,
             error = std::abs(outcomes[kUnchanged].*of - figures.recorded);
  const Time doubt = expected != outcomes[kUnchanged].*of ? unexplained : 0;
  figures.forecast = expected;
  figures.low = std::max<Time>(std::min(expected, outcomes[kShortest].*of) - error - doubt, 0);
  figures.high = std::max(expected, outcomes[kLongest].*of) + error;
}

// The gain is then anything from nothing to all the time that the change takes out.
void allow_for_any_gain(Forecast::Figures& figures, Time removed) {
  figures.high = std::max(figures.high, figures.replayed);
  figures.low = std::min<Time>(figures.low.value_or(0), std::max<Time>(figures.recorded - removed, 0));
}

Time time_removed(const Edit& edit, const Labels& labels, bool only_steady) {
  double removed = 0;
  for (const auto& [number, scale] : edit.changes) {
    if (scale == Edit::kCut || (only_steady && labels[number].stage != Stage::steady)) continue;
    removed += static_cast<double>(labels[number].time) * (1 - scale);
  }
  return static_cast<Time>(std::clamp<double>(removed, 0, model::kLongestRun));
}

}  // namespace

Forecast forecast(model::Trace& trace, std::vector<Hypothesis> changes, const StepHint& hint) {
  constexpr size_t kMostStepRows = 20'000, kMostParts = 40;
  Forecast result{std::make_unique<Places>(), Completeness(trace), std::move(changes)};
  model::Timeline timeline(Graph::kStreams | kStreamsOfSteps, model::kByGroup);
  Links links;
  trace.read({&timeline, &links, &result.completeness});
  links.match(timeline);
  const Steps steps = find_steps(trace, timeline, hint, kMostStepRows);
  Graph graph = build_graph(trace, timeline, steps, links, options_for(result.changes));
  result.steps_basis = steps.basis;
  result.run.recorded = graph.recorded;
  if (steps.count != 0) result.step = Forecast::Figures{steps.median};
  result.no_forecast = why_no_forecast(trace, result.completeness, graph);
  if (!result.no_forecast.empty()) return result;

  const Edit edit = edit_for(trace.model(), graph.labels, result.changes, result.matched), none;
  constexpr double kErrors = 1.96;
  std::vector<Matched> unused;
  const Edit shortest{edit_for(trace.model(), graph.labels, result.changes, unused, kErrors).changes, 0};
  const Edit longest{edit_for(trace.model(), graph.labels, result.changes, unused, -kErrors).changes, 2};
  const std::vector<Outcome> outcomes =
      replay_and_trace(graph, std::array{&edit, &none, &shortest, &longest});
  result.run.replayed = outcomes[kUnchanged].wall;
  if (result.step) result.step->replayed = outcomes[kUnchanged].step;
  result.no_forecast = why_not_replayed(graph, outcomes[kUnchanged]);
  if (!result.no_forecast.empty()) return result;

  const CriticalPath path = find_critical_path(graph, edit);
  const Time unexplained = path.total(graph.labels, [](const Label& label) {
    return label.is_unexplained() && label.stage == Stage::steady;
  });
  fill(result.run, outcomes, &Outcome::wall, unexplained);
  if (result.step) fill(*result.step, outcomes, &Outcome::step, unexplained / static_cast<Time>(steps.count));
  if (!result.changes.empty()) result.doubt = doubt_about_waits(path, graph.labels, *result.places);
  if (!result.doubt.empty()) {
    allow_for_any_gain(result.run, time_removed(edit, graph.labels, false));
    if (result.step)
      allow_for_any_gain(*result.step,
                         time_removed(edit, graph.labels, true) / static_cast<Time>(steps.count));
  }
  result.limited_by = describe_causes(path, graph.labels);
  result.path = parts_of(path, graph.labels, *result.places, kMostParts);
  return result;
}

}  // namespace clprof::analysis
