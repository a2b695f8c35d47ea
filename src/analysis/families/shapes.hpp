#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace clprof::analysis {

// The lengths of each input's axes, from an operator's shapes such as "[[8, 64], [], [64]]". A scalar has no
// axes, and each tensor of a list counts as an input.
std::vector<std::vector<uint64_t>> inputs_in(std::string_view shapes);

}  // namespace clprof::analysis
