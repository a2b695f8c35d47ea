#pragma once

#include <utility>

#include "input/clprof/definitions.hpp"
#include "input/open_ranges.hpp"

namespace clprof::input {

// Turns a log's changes to its threads into samples. Each is shown when the next one ends it.
class HostSamples {
 public:
  explicit HostSamples(LogDefinitions& definitions) : definitions_(definitions) {}

  void add(const log::Entry& entry, OpenRanges& ranges, auto&& visit) {
    const Time time = std::max(definitions_.since_start(entry.start), latest_);
    if (time != latest_) before_latest_ = std::exchange(latest_, time);
    for (log::ByteReader changes(log::read_fields<log::SamplesRecord>(entry.body).changes);
         !changes.empty();) {
      if (std::optional<HostSample> ended = change(changes, ranges)) visit(*ended);
    }
  }

  // Shows the threads that were still there when the log stopped, as staying so until `end`.
  void each_open(Time end, auto&& visit) const {
    for (auto [thread, sample] : open_) {
      sample.still_until = sample.end = std::max(end, latest_);
      sample.is_last = sample.is_cut_off = true;
      visit(sample);
    }
  }

  Time latest_time() const { return latest_; }

 private:
  std::optional<HostSample> change(log::ByteReader& changes, OpenRanges& ranges);

  LogDefinitions& definitions_;
  std::map<uint32_t, HostSample> open_;
  Time latest_ = 0;
  Time before_latest_ = 0;
};

}  // namespace clprof::input
