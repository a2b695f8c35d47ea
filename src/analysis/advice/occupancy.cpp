#include "analysis/advice/occupancy.hpp"

#include <algorithm>

namespace clprof::analysis {
namespace {

double share_of_device(const model::Command& kernel) {
  const model::Shape& shape = kernel.shape;
  const double units = kernel.device().compute_units, lanes = lanes_of(kernel.device());
  if (shape.global[0] == 0 || units == 0) return 1;
  double items = 1, group = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    items *= static_cast<double>(std::max<uint64_t>(shape.global[axis], 1));
    group *= std::max<uint32_t>(shape.block[axis], 1);
  }
  if (shape.block[0] == 0) return std::min(items / (units * lanes), 1.0);
  return std::min(items / group / units, 1.0) * std::min(group / lanes, 1.0);
}

}  // namespace

uint32_t lanes_of(const model::Device& device) {
  // A processor runs a group as a loop, which is no slower for being short.
  if (device.is_processor) return 1;
  constexpr uint32_t kWarp = 32, kNarrowestVector = 8;
  const bool has_warps = model::traits(device.api).has_warps || device.name.starts_with("NVIDIA") ||
                         device.name.starts_with("gfx");
  return has_warps ? kWarp : kNarrowestVector;
}

Occupancy occupancy(const model::Command& kernel) {
  const auto& block = kernel.shape.block;
  const uint64_t groups =
      kernel.grid(0) * std::max<uint64_t>(kernel.grid(1), 1) * std::max<uint64_t>(kernel.grid(2), 1);
  return {.share = static_cast<float>(share_of_device(kernel)),
          .group_size = block[0] * std::max(block[1], 1U) * std::max(block[2], 1U),
          .groups = static_cast<uint16_t>(std::min<uint64_t>(groups, UINT16_MAX))};
}

}  // namespace clprof::analysis
