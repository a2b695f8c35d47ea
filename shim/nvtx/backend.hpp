#pragma once

#include "core/lifecycle.hpp"

namespace clprof::shim::nvtx {

extern const Backend kBackend;

}  // namespace clprof::shim::nvtx
