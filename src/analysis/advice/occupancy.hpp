#pragma once

#include "model/events.hpp"

namespace clprof::analysis {

// How well a kernel's shape can fill its device.
struct Occupancy {
  float share = 1;  // 1 if it can fill all, or if that is not known
  uint32_t group_size = 0;
  uint16_t groups = 0;  // zero if the driver chose their size
};

Occupancy occupancy(const model::Command& kernel);
// How many work-items the device runs in lockstep, at the least.
uint32_t lanes_of(const model::Device& device);

}  // namespace clprof::analysis
