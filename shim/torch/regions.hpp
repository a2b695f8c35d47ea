// The regions of torch.profiler.record_function, as ranges.
#pragma once

#include "torch/library.hpp"

namespace clprof::shim::torch {

// Later calls do nothing.
void follow_regions(const Library& torch);

}  // namespace clprof::shim::torch
