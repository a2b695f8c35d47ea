#include "analysis/sweeps/calendar.hpp"

#include <algorithm>

namespace clprof::analysis {

std::string_view to_string(Phase phase) {
  return phase == Phase::start_up ? "start-up" : phase == Phase::steady ? "steady" : "wind-down";
}

Calendar::Calendar(const model::Device& device, const Spans& recorded, Time first_kernel, Time steady_from,
                   Time last_end)
    : device_(device), recorded_(recorded), first_kernel_(first_kernel) {
  const Time begin = recorded.front().first, end = recorded.back().second;
  const Time steady_until = std::clamp(last_end, begin, end);
  bounds_ = {begin, std::clamp(std::max(first_kernel, steady_from), begin, steady_until), steady_until, end};
}

Time Calendar::recorded(Time from, Time until) const {
  Time total = 0;
  auto span = std::ranges::upper_bound(recorded_, from, {}, &Spans::value_type::second);
  for (; span != recorded_.end() && span->first < until; ++span)
    total += std::max<Time>(std::min(until, span->second) - std::max(from, span->first), 0);
  return total;
}

}  // namespace clprof::analysis
