#pragma once

#include <span>

#include "model/events.hpp"

namespace clprof::analysis {

inline constexpr std::string_view kNoModule = "(no module)";

// A way to group commands: one value of `--by`.
struct Grouping {
  const char* name;
  // It is asked once for each site and set of ranges.
  std::string (*key)(const model::Model& model, const model::Command& command);
  bool uses_ranges = false;
  bool shows_passes = false;  // forward and backward time
  bool shows_flops = false;
  bool shows_class = false;  // of a PyTorch module
  bool shows_tensor_cores = false;
};
std::span<const Grouping> groupings();
// One of those must have the name.
const Grouping& grouping_by(std::string_view name);

}  // namespace clprof::analysis
