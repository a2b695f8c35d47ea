// The regions of torch.profiler.record_function, as ranges.
#pragma once

#include "stacks/torch/library.hpp"

namespace clprof::shim::stacks::torch {

// Later calls do nothing.
void follow_regions(const Library& torch);
void forget_regions_after_fork();

}  // namespace clprof::shim::stacks::torch
