// How a step of training divides among loading data, the passes and the optimizer.
#pragma once

#include "analysis/steps/step_table.hpp"

namespace clprof::analysis {

enum class StepPart : uint8_t { data, forward, recomputation, backward, optimizer, other };
std::string_view to_string(StepPart part);

// Its times are of one device, in the mean step after warm-up.
struct StepPartRow {
  StepPart part = StepPart::other;
  Time busy = 0;
  Time idle = 0;
  Time not_overlapped = 0;  // communication, with no kernel that computes beside it
  Time overlapped = 0;      // communication beside this part's kernels, and so within `busy`

  Time wall() const { return busy + idle + not_overlapped; }
};

struct StepParts {
  const model::Device* device = nullptr;
  std::vector<StepPartRow> rows;  // their wall times add up to the step's
};

// What the timeline must keep besides the streams of steps.
model::Streams streams_of_step_parts(const model::Model& model);
// It has no rows unless PyTorch's steps train a model or communicate.
StepParts split_steps(const model::Model& model, model::Timeline& timeline, const Steps& steps);

}  // namespace clprof::analysis
