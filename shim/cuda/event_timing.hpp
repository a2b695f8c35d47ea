// Timing by a pair of CUDA events around each launch, where there is no CUPTI. It adds some microseconds to
// each.
#pragma once

#include <functional>

#include "core/thread/site.hpp"
#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

// `site` has the call and its shape. `forward` is called exactly once.
CUresult launch_between_events(Site site, CUfunction function, CUstream stream,
                               const std::function<CUresult()>& forward);

// Logs what finishes by the deadline.
void collect_events(uint64_t deadline = 0);
// Events die with their context. `destroy` may end any context; `freed` is a handle that it frees.
CUresult end_context_safely(const std::function<CUresult()>& destroy, CUcontext freed = nullptr);

}  // namespace clprof::shim::cuda
