// Samples the host's threads, from a thread of ours.
#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::sampler {

extern const Backend kBackend;

}  // namespace clprof::shim::sampler
