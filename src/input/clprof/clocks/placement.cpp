#include "input/clprof/clocks/placement.hpp"

#include <algorithm>
#include <cmath>

namespace clprof::input {
namespace {

// A steeper line is a clock that jumped, not one that drifts.
constexpr double kSteepestDrift = 0.1;

}  // namespace

void DeviceClock::refit(const Epoch& epoch) {
  const auto known = [](uint64_t reading_at_start, Time error) {
    return ClockFit({{.offset = static_cast<int64_t>(0 - reading_at_start)}}, false, error);
  };
  // With no call to go by, the best guess is CUPTI's default, the wall clock.
  fit = is_host_clock     ? known(epoch.host_time, 0)
        : samples.empty() ? known(epoch.wall_time, -1)
                          : samples.fit();
}

void QueuePlacer::place(Command& command, const log::DeviceTimes& times, const ClockFit& clock) {
  const uint64_t first = first_stamp(times);
  const Time called = command.call_start != kNoTime ? command.call_start : 0;
  const bool is_bounded = clock.stamps_in_call() && first == times.queued && command.call_end != kNoTime;
  const ClockFit::Segment& segment = clock.segment_at(called);
  const Time first_time = std::clamp(static_cast<Time>(first + segment.offset_at(called)), called,
                                     is_bounded ? std::max(command.call_end, called) : kLongestRun);

  const double slope = segment.slope;
  const double stretch = slope != 0 && std::abs(slope) <= kSteepestDrift ? slope / (1 - slope) : 0;
  const auto on_host = [&](uint64_t stamp) {
    const auto since_first = static_cast<Time>(stamp - first);
    if (stretch == 0) return first_time + since_first;
    return first_time + since_first + static_cast<Time>(stretch * static_cast<double>(since_first));
  };
  command.start = on_host(times.start);
  command.duration = static_cast<Time>(times.end - times.start);

  // Durations are not stretched, so with a fast clock a command could run into the next.
  const bool follows_last = times.start >= last_raw_end_ && first >= last_raw_queued_;
  if (follows_last) command.start = std::min(std::max(command.start, last_end_), kLongestRun);
  last_raw_end_ = times.end;
  last_raw_queued_ = first;
  last_end_ = command.end();

  const auto early_stage = [&](uint64_t stamp) {
    return stamp >= first && stamp <= times.end ? on_host(stamp) : kNoTime;
  };
  command.queued = early_stage(times.queued);
  command.submit = early_stage(times.submit);
}

}  // namespace clprof::input
