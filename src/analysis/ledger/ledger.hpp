// Each device's wall time, split by cause.
#pragma once

#include <unordered_map>

#include "analysis/places.hpp"

namespace clprof::analysis {

using trace::Time;

enum class Cause : uint8_t {
  kernel,
  transfer,
  launch_latency,
  dependency,
  host,
  build,
  allocation,
  blocking_call,
  profiler,
  unknown
};
inline constexpr size_t kCauses = 10;
std::string_view to_string(Cause cause);

enum class Phase : uint8_t { start_up, steady, wind_down };
inline constexpr std::array kPhases{Phase::start_up, Phase::steady, Phase::wind_down};
std::string_view to_string(Phase phase);

// Why a stretch of time went by. Any site may be null.
struct Reason {
  Cause cause = Cause::unknown;
  const trace::Site* site = nullptr;   // what ran, was under way, or was launched late
  const trace::Site* after = nullptr;  // the last thing before an idle stretch
  const trace::Site* next = nullptr;   // the launch that a call under way held up
};

// All the stretches of a phase that have the same cause and lines.
struct Part {
  Cause cause = Cause::unknown;
  Phase phase = Phase::steady;
  Time time = 0;
  uint64_t count = 0;
  const Place* place = nullptr;
  const Place* after = nullptr;
  const Place* next = nullptr;
  const trace::Site* site = nullptr;  // null if their names differ
  bool is_remainder = false;          // stands for many small parts

  // Such as "host code between solver.py:40 and solver.py:44".
  std::string describe() const;
};

// The parts add up to the wall time exactly.
struct DeviceLedger {
  const trace::Device* device = nullptr;
  std::array<Time, 4> phase_bounds{};
  std::vector<Part> parts;  // the largest first
  std::array<std::array<Time, kCauses>, kPhases.size()> totals{};

  Time total(Phase phase, Cause cause) const {
    return totals[static_cast<size_t>(phase)][static_cast<size_t>(cause)];
  }
  Time wall(Phase phase) const;
  Time busy(Phase phase) const { return total(phase, Cause::kernel) + total(phase, Cause::transfer); }
  Time wall() const;
  Time busy() const;
};

// Adds up one device's stretches. Time in which nothing was being recorded is left out.
class Bookkeeper {
 public:
  using Spans = std::vector<std::pair<Time, Time>>;

  // `recorded` is in order, not empty, and has no overlaps.
  Bookkeeper(const trace::Device& device, const Spans& recorded, Time steady_from, Time steady_until,
             Places& places);

  Time begin() const { return ledger_.phase_bounds.front(); }
  Time end() const { return ledger_.phase_bounds.back(); }
  Phase phase_at(Time time) const;
  // How much of a stretch was recorded.
  Time recorded(Time from, Time until) const;

  // `is_new` is false for the rest of a stretch that has been counted.
  void book(Time from, Time until, const Reason& reason, bool is_new = true);
  // Past `most_parts` in a phase, the small ones are added up by cause.
  DeviceLedger finish(size_t most_parts);

 private:
  using Key = std::array<uint32_t, 4>;
  struct Hash {
    size_t operator()(const Key& key) const {
      return ((key[0] * size_t{1'000'003} + key[1]) * 1'000'003 + key[2]) * 1'000'003 + key[3];
    }
  };
  Part& part_for(Phase phase, const Reason& reason);

  const Spans& recorded_;
  Places& places_;
  DeviceLedger ledger_;
  std::unordered_map<Key, Part, Hash> parts_;
};

}  // namespace clprof::analysis
