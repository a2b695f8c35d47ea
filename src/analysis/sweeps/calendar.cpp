#include "analysis/sweeps/calendar.hpp"

#include <algorithm>

namespace clprof::analysis {

std::string_view to_string(Phase phase) {
  return phase == Phase::start_up ? "start-up" : phase == Phase::steady ? "steady" : "wind-down";
}

Calendar::Calendar(const model::Device& device, const model::IntervalSet& recorded, Time first_kernel,
                   SteadyStart steady, Time last_end)
    : device_(device), recorded_(recorded) {
  const Time begin = recorded.intervals().front().first, end = recorded.intervals().back().second;
  const Time steady_until = std::clamp(last_end, begin, end);
  bounds_ = {begin,
             std::clamp(first_kernel < steady.step_end ? steady.from : first_kernel, begin, steady_until),
             steady_until, end};
}

}  // namespace clprof::analysis
