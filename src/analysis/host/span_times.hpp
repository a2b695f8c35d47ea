// The measured time in ranges, or in calls, by name.
#pragma once

#include "analysis/host/host_summary.hpp"
#include "model/timeline.hpp"

namespace clprof::analysis {

enum class Spans : uint8_t { ranges, calls };

constexpr model::Streams streams_for(Spans spans) {
  return model::kCommands | (spans == Spans::ranges ? model::kOtherCalls : model::kCalls);
}

// Time after `until` does not count.
std::vector<HostRow> span_times(model::Timeline& timeline, Spans spans, Time until);

}  // namespace clprof::analysis
