#pragma once

#include "core/linking/libraries.hpp"

namespace clprof::shim::cuda {

// Answers look-ups of CUPTI's and the driver's names: JAX and Triton open CUPTI themselves.
Dlsym claim_dlsym(void* handle, const char* name, const void* caller);

}  // namespace clprof::shim::cuda
