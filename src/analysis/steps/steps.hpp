// Cuts a run into the passes of its main loop.
#pragma once

#include "analysis/steps/step_table.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

// The user's word on what makes a step. With none set, it is what the input marks as one, or else it is
// inferred.
struct StepHint {
  std::string range;   // a glob
  std::string kernel;  // a glob
  std::string line;    // "file:line"; the file's folders may be left out

  bool is_empty() const { return range.empty() && kernel.empty() && line.empty(); }
};

inline constexpr model::Streams kStreamsOfSteps = model::kLaunches | model::kOtherCalls;

// Steps are those of the process with the most commands. A command belongs to the step that launched it. With
// more steps than `most_rows`, a row stands for several.
Steps find_steps(const model::Trace& trace, model::Timeline& timeline, StepHint hint, size_t most_rows);

}  // namespace clprof::analysis
