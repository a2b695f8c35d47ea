// CLPROF_BREAK.
#pragma once

#include "core/site.hpp"

namespace clprof::shim::stacks {

// Call before a kernel is launched. At the chosen launch, prints it with its stacks, and stops in gdb if
// attached.
void check_breakpoint(const Site& site);
void warn_if_never_reached();

}  // namespace clprof::shim::stacks
