// From the times that a driver gave to times on the host's axis.
#pragma once

#include <algorithm>

#include "input/clprof/clocks/clock_fit.hpp"
#include "input/uses_model.hpp"
#include "model/input.hpp"

namespace clprof::input {

// Tells a driver that has no clock from the times of a device's commands. Its times only number the stages,
// or never change.
class StampCheck {
 public:
  void add(const log::DeviceTimes& times) {
    if (commands_++ == 0) first_ = times;
    latest_end_ = std::max(latest_end_, times.end);
    has_changed_ |= times.start != first_.start || times.end != first_.end;
  }
  bool are_placeholders() const {
    constexpr uint64_t kLeastReading = 8;
    return latest_end_ != 0 &&
           (latest_end_ < kLeastReading || (!has_changed_ && commands_ > 1 && first_.end > first_.start));
  }

 private:
  log::DeviceTimes first_;
  uint64_t commands_ = 0;
  uint64_t latest_end_ = 0;
  bool has_changed_ = false;
};

// What a device's commands have shown of its clock.
struct DeviceClock {
  const Device* device = nullptr;
  bool is_host_clock = false;
  bool is_coarse = false;
  ClockSamples samples;
  ClockFit fit;
  StampCheck stamps;
  uint64_t in_round = 0;  // the commands of a live log's present round

  // Takes a command that has completed, in a process that has lived so long.
  [[gnu::always_inline]] void observe(const Command& command, const log::DeviceTimes& times, Time lifetime) {
    stamps.add(times);
    if (is_host_clock || command.call_start == kNoTime || !are_possible(times, lifetime)) return;
    const uint64_t first = first_stamp(times);
    const bool is_bounded = first == times.queued && command.call_end != kNoTime;
    samples.add(command.call_start, is_bounded ? command.call_end : -1, first);
  }
  // Sets `fit` by the commands so far.
  void refit(const Epoch& epoch);
};

// Places one queue's commands, which it must be given in the order of their collection.
class QueuePlacer {
 public:
  // Fills in the device times, on the axis of the command's call times. It keeps the duration exact, never
  // starts a command before its call, and keeps apart the commands that the driver kept apart.
  void place(Command& command, const log::DeviceTimes& times, const ClockFit& clock);

 private:
  uint64_t last_raw_end_ = 0;
  uint64_t last_raw_queued_ = 0;
  Time last_end_ = 0;
};

}  // namespace clprof::input
