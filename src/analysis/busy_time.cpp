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
  std::erase_if(uses, [](const DeviceUse& use) { return !use.device; });
  return uses;
}

}  // namespace clprof::analysis
