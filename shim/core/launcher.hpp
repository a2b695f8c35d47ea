// The process's place in a parallel job, from the variables of mpirun, srun or torchrun.
#pragma once

#include <cstdint>
#include <optional>

namespace clprof::shim {

std::optional<uint32_t> launcher_rank();
// The number of ranks, from the launcher that gave the rank. Zero if it does not say.
uint32_t launcher_world_size();

}  // namespace clprof::shim
