#include "analysis/advice/losses.hpp"

#include <algorithm>

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

void Loss::add(const Loss& claim) {
  time = saturating_add(time, claim.time);
  count += claim.count;
  inside = saturating_add(inside, claim.inside);
  bytes += claim.bytes;
  if (claim.time <= largest) return;
  largest = claim.time;
  site = claim.site;
  wait = claim.wait;
  groups = claim.groups;
  group_size = claim.group_size;
}

void Losses::claim(Rule rule, const Loss& loss, const trace::Site* after) {
  constexpr size_t kMostPairs = 20'000;
  Key key{rule, places_.of(loss.site), places_.of(after)};
  if (all_.size() >= kMostPairs && !all_.contains(key)) key.after = nullptr;
  all_[key].add(loss);
}

uint32_t lanes_of(const trace::Device& device) {
  constexpr uint32_t kWarp = 32, kNarrowestVector = 8;
  const bool has_warps =
      device.api == trace::Api::cuda || device.name.starts_with("NVIDIA") || device.name.starts_with("gfx");
  return has_warps ? kWarp : kNarrowestVector;
}

double occupancy(const trace::Command& kernel) {
  const trace::Shape& shape = kernel.shape;
  const double units = kernel.device().compute_units, lanes = lanes_of(kernel.device());
  // NCCL leaves the rest of the device to other kernels on purpose.
  if (shape.global[0] == 0 || units == 0 || kernel.site->name->starts_with("nccl")) return 1;
  double items = 1, group = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    items *= static_cast<double>(std::max<uint64_t>(shape.global[axis], 1));
    group *= std::max<uint32_t>(shape.block[axis], 1);
  }
  if (shape.block[0] == 0) return std::min(items / (units * lanes), 1.0);
  return std::min(items / group / units, 1.0) * std::min(group / lanes, 1.0);
}

}  // namespace clprof::analysis
