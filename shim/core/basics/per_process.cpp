#include "core/basics/per_process.hpp"

#include <algorithm>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these
extern "C" [[gnu::visibility("hidden")]] char __start_clprof_process[], __stop_clprof_process[];
// NOLINTEND(bugprone-reserved-identifier)

namespace clprof::shim {

void zero_process_state() { std::fill(__start_clprof_process, __stop_clprof_process, 0); }

}  // namespace clprof::shim
