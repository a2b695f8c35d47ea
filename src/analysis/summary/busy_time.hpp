#pragma once

#include "analysis/sampling.hpp"
#include "model/events.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

struct DeviceUse {
  const model::Device* device = nullptr;
  Time busy = 0;  // with timed commands
  Time last_end = 0;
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

// For each device, the time in which at least one command ran.
class BusyTime final : public model::Visitor {
 public:
  // Time after `until` does not count.
  explicit BusyTime(const model::Model& model, Time until = model::kNoTime) : model_(model), until_(until) {}

  void command(const model::Command& command) override {
    untimed_.command(command);
    if (command.status != model::Status::ok) return;
    intervals_.add({command.device().index, std::max(command.start, command.site->process->detail_from),
                    std::min(command.end(), until_)});
  }
  void host_call(const model::HostCall& call) override { untimed_.host_call(call); }
  void none_starts_before(Time time) override;
  // Call once. Devices that ran nothing are left out.
  std::vector<DeviceUse> result();

 private:
  struct Interval {
    size_t device;
    Time start;
    Time end;
  };
  struct Key {
    Time operator()(const Interval& interval) const { return interval.start; }
  };

  void count(const Interval& interval);

  const model::Model& model_;
  Time until_;
  std::vector<DeviceUse> uses_ = std::vector<DeviceUse>(model_.devices.size());
  UntimedWork untimed_;
  ExternalSorter<Interval, Key> intervals_{12 << 20};
};

}  // namespace clprof::analysis
