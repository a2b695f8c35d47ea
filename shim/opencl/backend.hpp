#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::opencl {

extern const Backend kBackend;

}  // namespace clprof::shim::opencl
