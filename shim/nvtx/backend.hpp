#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::nvtx {

extern const Backend kBackend;

// Sets NVTX_INJECTION64_PATH, unless another tool has.
void offer_injection();

}  // namespace clprof::shim::nvtx
