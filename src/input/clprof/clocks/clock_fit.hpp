// Puts a device's clock on the host's.
//
// A command's QUEUED stamp cannot precede its call, and most drivers take it before the call returns. So each
// command bounds the offset between the clocks from below, and usually from above. The fit is the simplest
// function of time that stays within the bounds: a constant, a line, or else several of those.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace clprof::input {

// Offsets are host time minus device time, and wrap.
class ClockFit {
 public:
  struct Segment {
    int64_t from = 0;  // host time
    int64_t anchor = 0;
    int64_t offset = 0;  // at the anchor
    double slope = 0;

    int64_t offset_at(int64_t host_time) const {
      if (slope == 0) return offset;
      const double change = std::clamp(slope * static_cast<double>(host_time - anchor), -1e18, 1e18);
      return static_cast<int64_t>(static_cast<uint64_t>(offset) + static_cast<int64_t>(change));
    }
  };

  ClockFit() = default;
  ClockFit(std::vector<Segment> segments, bool stamps_in_call, int64_t error);

  const Segment& segment_at(int64_t host_time) const {
    if (segments_.size() == 1) return segments_.front();
    const auto starts_later = [](int64_t time, const Segment& segment) { return time < segment.from; };
    return *(std::upper_bound(segments_.begin() + 1, segments_.end(), host_time, starts_later) - 1);
  }

  // The same fit at the early end of its error.
  ClockFit earliest() const;

  // False for a driver that stamps QUEUED some time after the call.
  bool stamps_in_call() const { return stamps_in_call_; }
  // How far off a time may be; negative if the bounds do not tell.
  int64_t error() const { return error_; }
  size_t segments() const { return segments_.size(); }
  // How much faster the device's clock runs than the host's.
  double drift() const;

 private:
  std::vector<Segment> segments_{{}};
  bool stamps_in_call_ = false;
  int64_t error_ = 0;
};

// Gathers bounds in constant memory, keeping the tightest of each stretch of time.
class ClockSamples {
 public:
  // Host times count from the start of the process. `call_end` is negative if it gives no bound.
  void add(int64_t call_start, int64_t call_end, uint64_t device_time);
  bool empty() const { return windows_.empty(); }
  // There must be a sample.
  ClockFit fit() const;

  struct Bound {
    int64_t time = -1;  // negative if there is none
    int64_t offset = 0;
  };
  struct Window {
    Bound lower;
    Bound upper;
    int64_t from = INT64_MAX;

    void merge(const Window& other);
  };

 private:
  void make_room(int64_t time);

  std::vector<Window> windows_;
  unsigned width_bits_ = 16;
};

}  // namespace clprof::input
