// Python frees its interpreter before the process exits, and daemon threads that run on may then crash. So
// the wait for the last commands is made among Python's own exit handlers, and never after them.
#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim {

extern const Backend kPythonExitBackend;

}  // namespace clprof::shim
