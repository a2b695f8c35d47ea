#include "analysis/advice/kernel_shapes.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/units.hpp"

namespace clprof::analysis {

void KernelShapes::command(const model::Command& command) {
  const model::Site& site = *command.site;
  if (site.kind != model::Kind::kernel || command.status != model::Status::ok) return;
  Seen& seen = *of_site_.get(site, [&] { return &by_name_[site.name]; });
  seen.varies |= seen.duration >= 0 && seen.longest != command.shape;
  if (command.duration > seen.duration) seen = {command.shape, command.duration, seen.varies};

  // A kernel takes about this long however well it fills the device.
  constexpr model::Time kShortestKernel = 10'000;
  Launches& launches = launches_.get(site);
  launches.time += static_cast<double>(command.duration);
  if (command.duration <= kShortestKernel) return;
  if (std::exchange(launches.latest, command.shape) != command.shape) launches.occupancy = occupancy(command);
  if (launches.occupancy.share > 0.5) return;
  launches.unused += static_cast<double>(command.duration - kShortestKernel) * (1 - launches.occupancy.share);
  if (launches.occupancy.share < launches.worst.share) launches.worst = launches.occupancy;
}

KernelShapes::Fit KernelShapes::fit_of(const model::Site& kernel) {
  const Launches& launches = launches_.get(kernel);
  return {launches.unused > 0 ? 1 - launches.unused / launches.time : 1, launches.worst};
}

std::string KernelShapes::describe(const model::Site& kernel) {
  const Seen& seen = by_name_[kernel.name];
  const auto& [global, bytes, block, shared] = seen.longest;
  if (global[0] == 0) return "";
  const size_t axes = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
  const auto sizes = [&](const auto& each) {
    std::string text = format_count(each[0]);
    for (size_t axis = 1; axis < axes; ++axis) text += " x " + format_count(each[axis]);
    return text;
  };
  const model::ApiTraits& api = model::traits(kernel.api);
  return fmt::format("{} {}{} in {}s {}{}", sizes(global), api.work_item, sizes(global) == "1" ? "" : "s",
                     api.work_group, block[0] == 0 ? "of the driver's choice" : "of " + sizes(block),
                     seen.varies ? " at its longest" : "");
}

}  // namespace clprof::analysis
