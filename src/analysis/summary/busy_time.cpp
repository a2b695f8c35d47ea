#include "analysis/summary/busy_time.hpp"

namespace clprof::analysis {

BusyTime::BusyTime(const model::Trace& trace, model::Timeline& timeline)
    : model_(trace.model()), timeline_(timeline), recorded_(trace.recorded_until(model::kNoTime)) {
  timeline.follow_commands([this](const model::Command& command) { start(command); });
}

inline void BusyTime::advance(size_t device, Time until) {
  DeviceUse& use = uses_[device];
  activities_[device].advance(until, [&](Time from, Time end, Cause cause, const Activity::Running&) {
    const Time time = recorded_.length_within(from, end);
    (is_busy(cause) ? use.busy : use.communication) += time;
    if (cause == Cause::kernel) use.computing += time;
    if (const Time both = activities_[device].overlapped_until(cause, end); both > from)
      use.overlapped += recorded_.length_within(from, both);
  });
}

inline void BusyTime::start(const model::Command& command) {
  const model::Device& device = command.device();
  uses_[device.index].device = &device;
  advance(device.index, command.start);
  activities_[device.index].start({command.site, command.start, command.end()});
}

std::vector<DeviceUse> BusyTime::result() {
  timeline_.play<kStreams>("Adding up", [this](const model::Command& command) { start(command); });
  for (size_t device = 0; device < uses_.size(); ++device) advance(device, model::kNoTime);
  std::vector<DeviceUse> uses = std::move(uses_);
  std::vector<std::vector<const model::Site*>> families(uses.size());
  untimed_.each([&](const model::Site& site, const Estimate& estimate) {
    DeviceUse& use = uses[site.queue->device->index];
    use.device = site.queue->device;
    use.untimed += estimate;
    families[use.device->index].push_back(&site);
  });
  for (size_t device = 0; device < uses.size(); ++device)
    untimed_.narrow(uses[device].untimed, families[device]);
  std::vector<size_t> queues(uses.size());
  for (const model::Queue& queue : model_.queues) {
    const size_t device = queue.device->index;
    uses[device].may_overlap |= ++queues[device] > 1 || queue.out_of_order;
  }
  std::erase_if(uses, [](const DeviceUse& use) { return !use.device; });
  return uses;
}

}  // namespace clprof::analysis
