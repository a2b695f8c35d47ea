// The place of this process in a parallel job, from its launcher's variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace clprof::shim {

struct Rank {
  uint32_t number = 0;
  uint32_t world_size = 0;  // zero if unknown
  std::string_view variable;
};

std::optional<Rank> launcher_rank();
// False for a child that has only inherited its rank.
bool was_started_as(const Rank& rank);

}  // namespace clprof::shim
