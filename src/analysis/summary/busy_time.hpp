#pragma once

#include "analysis/sampling.hpp"
#include "analysis/sweeps/activity.hpp"
#include "model/timeline.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

struct DeviceUse {
  const model::Device* device = nullptr;
  Time busy = 0;             // with timed commands
  Time communication = 0;    // in which only kernels that communicate ran
  Time computing = 0;        // the part of `busy` in which a kernel ran
  Time overlapped = 0;       // the part of that in which one that communicates ran too
  Estimate untimed;          // what sampling left out
  bool may_overlap = false;  // those commands may have run beside others

  bool is_estimate() const { return untimed.commands != 0; }
  // With the untimed commands laid end to end.
  Time estimated_busy() const { return saturating_add(busy, untimed.time()); }
  // The range about that, within a run of this length. Commands that may overlap may have added nothing.
  Time least_busy(Time wall) const {
    return std::min(may_overlap ? busy : estimated_busy() - untimed.below(), wall);
  }
  Time most_busy(Time wall) const {
    return std::min(saturating_add(estimated_busy(), untimed.above()), wall);
  }
};

// How long each device was busy. It follows the timeline's commands. If the run is sampled, show it the
// reading too.
class BusyTime final : public model::Visitor {
 public:
  static constexpr model::Streams kStreams = model::kCommands;

  BusyTime(const model::Trace& trace, model::Timeline& timeline);

  void command(const model::Command& command) override { untimed_.command(command); }
  void host_call(const model::HostCall& call) override { untimed_.host_call(call); }
  // Call once. Devices that ran nothing are left out.
  std::vector<DeviceUse> result();

 private:
  void start(const model::Command& command);
  void advance(size_t device, Time until);

  const model::Model& model_;
  model::Timeline& timeline_;
  model::IntervalSet recorded_;
  std::vector<DeviceUse> uses_ = std::vector<DeviceUse>(model_.devices.size());
  std::vector<Activity> activities_ = std::vector<Activity>(model_.devices.size());
  UntimedWork untimed_;
};

}  // namespace clprof::analysis
