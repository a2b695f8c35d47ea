// Where a run's wall time went, and what to change.
#pragma once

#include "analysis/advice/advice.hpp"
#include "analysis/communication/rank_waits.hpp"
#include "analysis/completeness.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/replay/graph.hpp"
#include "analysis/steps/step_parts.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/summary/groups.hpp"
#include "analysis/tensor_cores/tensor_cores.hpp"

namespace clprof::analysis {

struct ExplainOptions {
  StepHint steps;
  size_t most_step_rows = 500;
  size_t most_parts = 40;         // in each phase of each device
  size_t most_tensor_rows = 500;  // and as many of collectives
  // Is shown the graph as it was recorded, which is not kept.
  std::function<void(const Graph& graph, const Steps& steps)> on_graph;
};

// It points into the trace's model.
struct Explanation {
  const model::Model* model = nullptr;
  std::unique_ptr<Places> places;
  Completeness completeness;
  std::string overview;  // what limits the run
  std::string headline;  // the same, and the first finding
  std::vector<DeviceLedger> devices;
  std::vector<Advice> advice;
  Time wall = 0;
  std::optional<Outcome> replayed;  // none if there is no forecast
  std::vector<Part> critical_path;  // the largest part first; none if there is no forecast
  Steps steps;
  StepParts step_parts;
  std::vector<SummaryRow> families;  // the most time first
  MemoryUse memory;
  TensorReport tensor_cores;
  std::vector<CollectiveRow> collectives;  // the most time first
  std::optional<Straggler> straggler;
  std::string on_ranks;             // a sentence, if there are several
  std::vector<std::string> limits;  // what this log cannot tell, and what no advice covers
};

// Reads the trace once.
Explanation explain(model::Trace& trace, const ExplainOptions& options = {});

// For a caller that has more to ask of the same reading. `others` are shown it too, and it fills the
// timeline, which must be by group, and keep at least the streams below.
Explanation explain(model::Trace& trace, const ExplainOptions& options, model::Timeline& timeline,
                    std::vector<model::Visitor*> others);
extern const model::Streams kStreamsOfExplain;

}  // namespace clprof::analysis
