#pragma once

#include <deque>

#include "analysis/replay/graph.hpp"
#include "report/timeline/slices.hpp"

namespace clprof::report {

// The critical path, or as much of it as there is room for around one time.
struct KeptPath {
  struct Stretch {
    Time start = 0;
    Time end = 0;
    TrackKey track;  // a queue, or else the main thread, which stands for all of its process's
    analysis::Cause cause = analysis::Cause::unknown;
  };

  std::deque<Stretch> stretches;  // in order
  bool is_whole = true;
};

KeptPath keep_path(const model::Trace& trace, const analysis::Graph& graph, const Shifts& shifts, Time middle,
                   size_t most);

}  // namespace clprof::report
