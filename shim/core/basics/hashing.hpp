#pragma once

#include <cstdint>

namespace clprof::shim {

// 2^64 over the golden ratio. A product with it has every bit of the other factor in its high bits.
inline constexpr uint64_t kHashMultiplier = 0x9e3779b97f4a7c15;

}  // namespace clprof::shim
