#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// A kernel runs alone, and its shape can fill at most half of the device.
class SmallWorkGroups final : public Rule {
 public:
  explicit SmallWorkGroups(const Context& context)
      : Rule(context, {.rule = "small_work_groups", .count = 1, .percent = 10}) {}

  bool take_work(const Work& work) override {
    // A kernel takes about this long however well it fills the device.
    constexpr Time kShortestKernel = 10'000;
    if (!work.is_alone || work.occupancy.share > 0.5 || work.duration <= kShortestKernel) return false;
    const auto unused =
        static_cast<Time>(static_cast<double>(work.duration - kShortestKernel) * (1 - work.occupancy.share));
    return claim({.time = unused,
                  .count = 1,
                  .inside = work.duration,
                  .site = work.site,
                  .occupancy = work.occupancy});
  }

 private:
  Time saving(const Finding& found, Time) const override { return if_shorter(found, found.time); }

  Words words(const Finding& found) const override {
    const model::Device& device = *found.ledger->device;
    const std::string_view group = found.api().work_group, item = found.api().work_item;
    const uint32_t groups = found.occupancy.groups, size = found.occupancy.group_size;
    const bool is_narrow = size != 0 && size < lanes_of(device);
    const std::string shape = groups == 0 ? fmt::format("too few {}s", item)
                              : is_narrow
                                  ? fmt::format("{}s of {}", group, counted(size, item))
                                  : fmt::format("{} of {}", counted(groups, group), counted(size, item));
    return {
        fmt::format("{} leaves most of the device unused{}", found.name(), found.at()),
        fmt::format("In the steady state it ran {} like this, for {} in all, {}with {}. The device has {}{}.",
                    found.times(), format_duration(found.inside), found.shapes_differ ? "the worst " : "",
                    shape, counted(device.compute_units, "compute unit"),
                    device.is_processor ? "" : fmt::format(", each at least {} wide", lanes_of(device))),
        is_narrow ? fmt::format("Use {}s of 64 {}s or more{}.", group, item,
                                found.by_api({.opencl = ", or leave their size to the driver"}))
                  : fmt::format("Split the work into at least {}, or batch several problems in a launch.",
                                counted(device.compute_units, group)),
        nullptr, found.site->name};
  }
};

}  // namespace clprof::analysis::rules
