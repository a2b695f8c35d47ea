// Samples the host's threads, from a thread of ours.
#pragma once

#include "core/lifecycle.hpp"

namespace clprof::shim::host {

extern const Backend kBackend;

}  // namespace clprof::shim::host
