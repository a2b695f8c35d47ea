// Works out when each event of a run's graph would have happened after a change.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/replay/edit.hpp"

namespace clprof::analysis {

struct Outcome {
  Time wall = 0;
  Time step = 0;  // the median; zero if there are no steps
};

// One outcome for each edit. Several edits share a pass over the graph.
std::vector<Outcome> replay(Graph& graph, std::span<const Edit* const> edits);
// The same, and the graph's critical path becomes that of the first edit.
std::vector<Outcome> replay_and_trace(Graph& graph, std::span<const Edit* const> edits);

// These say why nothing can be forecast, to follow "There is no forecast, because". They are empty if that is
// not so. `unchanged` is the outcome of an empty edit.
std::string why_no_forecast(const model::Trace& trace, const Completeness& counts, const Graph& graph);
std::string why_not_replayed(const Graph& graph, const Outcome& unchanged);

}  // namespace clprof::analysis
