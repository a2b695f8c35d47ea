#include "report/timeline/kept_path.hpp"

#include "export/timelines/critical_path.hpp"

namespace clprof::report {

KeptPath keep_path(const model::Trace& trace, const analysis::Graph& graph, const Shifts& shifts, Time middle,
                   size_t most) {
  KeptPath path;
  auto& kept = path.stretches;
  exports::walk_critical_path(trace, graph, [&](const analysis::Label& label, Time start, Time end) {
    const Time shift = shifts.of(*label.process);
    const bool is_on_queue =
        (label.role == analysis::Role::work || label.is_lag()) && label.site && label.site->queue;
    const KeptPath::Stretch stretch{start + shift, end + shift,
                                    is_on_queue
                                        ? queue_track(*label.site)
                                        : TrackKey{label.process, TrackType::calls, label.process->pid},
                                    label.cause()};
    if (!kept.empty() && kept.front().start == stretch.end && kept.front().track == stretch.track &&
        kept.front().cause == stretch.cause) {
      kept.front().start = stretch.start;
      return;
    }
    if (kept.size() >= most) {
      path.is_whole = false;
      if (middle - stretch.end > kept.back().start - middle) return;
      kept.pop_back();
    }
    kept.push_front(stretch);
  });
  return path;
}

}  // namespace clprof::report
