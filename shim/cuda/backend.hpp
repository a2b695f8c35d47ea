#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::cuda {

extern const Backend kBackend;

}  // namespace clprof::shim::cuda
