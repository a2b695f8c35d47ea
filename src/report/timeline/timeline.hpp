#pragma once

#include "model/timeline.hpp"
#include "model/trace.hpp"
#include "report/source_lines.hpp"
#include "report/timeline/kept_path.hpp"
#include "report/timeline/kept_slices.hpp"
#include "report/timeline/opening.hpp"

namespace clprof::report {

// The timeline's data, which page/timeline/data.js unpacks.
class Timeline {
 public:
  static constexpr model::Streams kStreams =
      model::kCommands | model::kCalls | model::kSamples | model::kDependencies;

  // What must be worked out while the run's graph is at hand.
  struct Plan {
    Opening opening;
    Shifts shifts;
    KeptPath path;
  };

  // In both, the detail is chosen to suit a page of `page_bytes`.
  static Plan plan(const model::Trace& trace, model::Timeline& events, const Census& census,
                   const analysis::Graph& graph, const analysis::Steps& steps, size_t page_bytes);
  Timeline(const model::Trace& trace, model::Timeline& events, const Census& census, Plan plan,
           size_t page_bytes);

  // Call once. Gives up detail until the result fits in `bytes`, or no slice is left.
  Json finish(size_t bytes, SourceLines& sources, Omissions& omissions);

 private:
  Json as_json(SourceLines& sources, Omissions& omissions);

  const model::Model& model_;
  size_t page_bytes_;
  Plan plan_;
  std::pair<Time, Time> span_;
  Tracks tracks_;
  Grid grid_;
  KeptSlices kept_;
};

}  // namespace clprof::report
