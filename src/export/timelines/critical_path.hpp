// The critical path, for timelines.
#pragma once

#include "analysis/replay/critical_path.hpp"

namespace clprof::exports {

using OnStretch = std::function<void(const analysis::Label& label, model::Time start, model::Time end)>;

// Shows the path's edges that take some time, from the last to the first, on the run's axis.
void walk_critical_path(const model::Trace& trace, const analysis::Graph& graph, const OnStretch& visit);

}  // namespace clprof::exports
