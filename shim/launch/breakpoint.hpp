// CLPROF_BREAK.
#pragma once

#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/site.hpp"

namespace clprof::shim {

// Call before a kernel is launched. At the chosen launch, prints it with its stacks, and stops in gdb if
// attached.
void check_breakpoint(const Site& site);
extern const Backend kBreakpointBackend;

}  // namespace clprof::shim
