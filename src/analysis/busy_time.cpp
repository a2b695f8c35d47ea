#include "analysis/busy_time.hpp"

namespace clprof::analysis {

std::vector<DeviceUse> BusyTime::result() {
  std::vector<DeviceUse> uses(model_.devices.size());
  intervals_.drain([&](const Interval& interval) {
    DeviceUse& use = uses[interval.device];
    if (!use.device) use = {&model_.devices[interval.device], 0, interval.start};
    if (interval.end <= use.last_end) return;
    use.busy += interval.end - std::max(interval.start, use.last_end);
    use.last_end = interval.end;
  });
  untimed_.each([&](const trace::Site& site, const Estimate& estimate) {
    DeviceUse& use = uses[site.queue->device->index];
    use.device = site.queue->device;
    use.untimed += estimate;
  });
  std::vector<size_t> queues(uses.size());
  for (const trace::Queue& queue : model_.queues) {
    const size_t device = queue.device->index;
    uses[device].may_overlap |= ++queues[device] > 1 || queue.out_of_order;
  }
  std::erase_if(uses, [](const DeviceUse& use) { return !use.device; });
  return uses;
}

}  // namespace clprof::analysis
