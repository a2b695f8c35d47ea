#include "core/basics/handle_map.hpp"

#include "core/basics/per_process.hpp"

namespace clprof::shim {

CLPROF_PER_PROCESS std::mutex adding_handles;

}  // namespace clprof::shim
