#include "input/clprof/clocks/clock_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

namespace clprof::input {
namespace {

using Real = long double;  // holds any 64-bit offset exactly
using Window = ClockSamples::Window;
using Windows = std::span<const Window>;

constexpr size_t kMaxWindows = 512;
// Device timers tick coarsely, so bounds may cross by this much without the clocks having moved.
constexpr Real kTick = 1'000;
// The most that a working oscillator drifts, and the least time over which one-sided bounds can show it.
constexpr Real kPlausibleDrift = 1e-3;
constexpr int64_t kTimeToSeeDrift = 1'000'000'000;
constexpr Real kNearEnvelope = 1'000'000;
constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

int64_t to_offset(Real value) { return std::llround(std::clamp<Real>(value, INT64_MIN, INT64_MAX)); }

int64_t mean_time(Windows windows) {
  Real sum = 0;
  for (const Window& window : windows) sum += window.lower.time;
  return to_offset(sum / windows.size());
}

// The offsets, at the anchor, that a line of this slope may have.
struct Corridor {
  Corridor(Windows windows, int64_t anchor, Real slope) {
    for (const auto& [below, above, from] : windows) {
      low = std::max(low, below.offset - slope * (below.time - anchor));
      if (above.time >= 0) high = std::min(high, above.offset - slope * (above.time - anchor));
    }
  }
  Real width() const { return high - low; }

  Real low = -kInfinity;
  Real high = kInfinity;
};

// `cost` is convex.
Real best_slope(Real least, Real most, auto&& cost) {
  for (int step = 0; step < 100; ++step) {
    const Real third = (most - least) / 3;
    if (cost(least + third) < cost(most - third)) {
      most -= third;
    } else {
      least += third;
    }
  }
  return least;
}

struct Piece {
  ClockFit::Segment segment;
  int64_t error = 0;
};

std::optional<Piece> fit_between_bounds(Windows windows) {
  const int64_t anchor = mean_time(windows);
  Real slope = 0;
  Corridor corridor(windows, anchor, slope);
  if (std::isinf(corridor.high)) return std::nullopt;
  if (corridor.width() < -kTick && windows.size() > 1) {
    slope = best_slope(-1000, 1, [&](Real each) { return -Corridor(windows, anchor, each).width(); });
    corridor = Corridor(windows, anchor, slope);
  }
  if (corridor.width() < -kTick) return std::nullopt;
  const Real offset = corridor.low + std::max<Real>(corridor.width(), 0) / 2;
  return Piece{{windows.front().from, anchor, to_offset(offset), static_cast<double>(slope)},
               to_offset(std::abs(corridor.width()) / 2 + 1)};
}

// The lowest line over the lower bounds.
ClockFit::Segment fit_envelope(Windows windows) {
  const int64_t anchor = mean_time(windows);
  Real slope = 0;
  if (windows.back().lower.time - windows.front().lower.time >= kTimeToSeeDrift && windows.size() >= 8) {
    slope = best_slope(-kPlausibleDrift, kPlausibleDrift,
                       [&](Real each) { return Corridor(windows, anchor, each).low; });
  }
  return {windows.front().from, anchor, to_offset(Corridor(windows, anchor, slope).low),
          static_cast<double>(slope)};
}

bool mostly_near(Windows windows, const ClockFit::Segment& line) {
  const auto near = std::count_if(windows.begin(), windows.end(), [&](const Window& window) {
    return line.offset + line.slope * Real(window.lower.time - line.anchor) - window.lower.offset <
           kNearEnvelope;
  });
  return static_cast<size_t>(near) * 4 >= windows.size() * 3;
}

void fit_pieces(Windows windows, std::vector<ClockFit::Segment>& segments, int64_t& error) {
  if (const auto piece = fit_between_bounds(windows)) {
    segments.push_back(piece->segment);
    error = std::max(error, piece->error);
  } else if (windows.size() == 1) {  // the clock jumped here; each command falls back on its own bounds
    const Window& window = windows.front();
    segments.push_back({window.from, window.from, window.lower.offset, 0});
  } else {
    fit_pieces(windows.first(windows.size() / 2), segments, error);
    fit_pieces(windows.subspan(windows.size() / 2), segments, error);
  }
}

}  // namespace

ClockFit::ClockFit(std::vector<Segment> segments, bool stamps_in_call, int64_t error)
    : segments_(std::move(segments)), stamps_in_call_(stamps_in_call), error_(error) {}

ClockFit ClockFit::earliest() const {
  ClockFit early = *this;
  for (Segment& segment : early.segments_)
    segment.offset =
        static_cast<int64_t>(static_cast<uint64_t>(segment.offset) - std::max<int64_t>(error_, 0));
  return early;
}

double ClockFit::drift() const { return segments_.size() == 1 ? 0 - segments_.front().slope : 0; }

inline void Window::merge(const Window& other) {
  if (other.lower.time >= 0 && (lower.time < 0 || other.lower.offset > lower.offset)) lower = other.lower;
  if (other.upper.time >= 0 && (upper.time < 0 || other.upper.offset < upper.offset)) upper = other.upper;
  from = std::min(from, other.from);
}

[[gnu::noinline]] void ClockSamples::make_room(int64_t time) {
  while (static_cast<size_t>(time >> width_bits_) >= kMaxWindows) {
    std::vector<Window> wider((windows_.size() + 1) / 2);
    for (size_t i = 0; i < windows_.size(); ++i) wider[i / 2].merge(windows_[i]);
    windows_ = std::move(wider);
    ++width_bits_;
  }
  windows_.resize(std::max<size_t>(windows_.size(), (time >> width_bits_) + 1));
}

void ClockSamples::add(int64_t call_start, int64_t call_end, uint64_t device_time) {
  call_start = std::max<int64_t>(call_start, 0);
  if (static_cast<size_t>(call_start >> width_bits_) >= windows_.size()) make_room(call_start);
  const auto bound = [&](int64_t time) { return Bound{time, static_cast<int64_t>(time - device_time)}; };
  windows_[call_start >> width_bits_].merge({bound(call_start), bound(call_end), call_start});
}

ClockFit ClockSamples::fit() const {
  std::vector<Window> used = windows_;
  std::erase_if(used, [](const Window& window) { return window.lower.time < 0; });

  if (const auto piece = fit_between_bounds(used)) return {{piece->segment}, true, piece->error};

  // Upper bounds that contradict a steady clock mean that the driver stamps late.
  const ClockFit::Segment envelope = fit_envelope(used);
  const bool has_upper =
      std::ranges::any_of(used, [](const Window& window) { return window.upper.time >= 0; });
  if (!has_upper || mostly_near(used, envelope)) return {{envelope}, false, -1};

  std::vector<ClockFit::Segment> segments;
  int64_t error = -1;
  fit_pieces(used, segments, error);
  return {std::move(segments), true, error};
}

}  // namespace clprof::input
