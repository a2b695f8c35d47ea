#include "analysis/advice/kernel_shapes.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {

void KernelShapes::command(const model::Command& command) {
  const model::Site& site = *command.site;
  if (site.kind != model::Kind::kernel || command.status != model::Status::ok) return;
  Seen& seen = *of_site_.get(site, [&] { return &by_name_[site.name]; });
  seen.varies |= seen.duration >= 0 && seen.longest != command.shape;
  if (command.duration > seen.duration) seen = {command.shape, command.duration, seen.varies};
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
