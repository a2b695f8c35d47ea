#include "analysis/summary/busy_time.hpp"

namespace clprof::analysis {

inline void BusyTime::count(const Interval& interval) {
  DeviceUse& use = uses_[interval.device];
  if (!use.device) use = {&model_.devices[interval.device], 0, interval.start};
  use.busy += std::max<Time>(interval.end - std::max(interval.start, use.last_end), 0);
  use.last_end = std::max(use.last_end, interval.end);
}

void BusyTime::none_starts_before(Time time) {
  intervals_.drain_below(time, [this](const Interval& interval) { count(interval); });
}

std::vector<DeviceUse> BusyTime::result() {
  intervals_.drain([this](const Interval& interval) { count(interval); });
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
