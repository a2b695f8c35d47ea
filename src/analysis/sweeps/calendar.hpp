#pragma once

#include <array>

#include "model/intervals.hpp"

namespace clprof::analysis {

using model::Time;

enum class Phase : uint8_t { start_up, steady, wind_down };
inline constexpr std::array kPhases{Phase::start_up, Phase::steady, Phase::wind_down};
std::string_view to_string(Phase phase);

// The first step after warm-up. Both are zero if there are no steps.
struct SteadyStart {
  Time from = 0;
  Time step_end = 0;
};

// When one device's phases begin and end, and which of that time was recorded.
class Calendar {
 public:
  // `recorded` is not empty. The steady state begins with that step, or with the first kernel on a device
  // that the step does not use.
  Calendar(const model::Device& device, const model::IntervalSet& recorded, Time first_kernel,
           SteadyStart steady, Time last_end);

  const model::Device& device() const { return device_; }
  const std::array<Time, kPhases.size() + 1>& bounds() const { return bounds_; }
  Time begin() const { return bounds_.front(); }
  Time end() const { return bounds_.back(); }
  // How much of an interval was recorded.
  Time recorded(Time from, Time until) const { return recorded_.length_within(from, until); }

 private:
  const model::Device& device_;
  const model::IntervalSet& recorded_;
  std::array<Time, kPhases.size() + 1> bounds_;
};

}  // namespace clprof::analysis
