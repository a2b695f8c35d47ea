// Each device's wall time, split by cause.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/places.hpp"
#include "analysis/sweeps/observer.hpp"

namespace clprof::analysis {

// All the intervals of a phase that have the same cause and lines.
struct Part {
  Cause cause = Cause::unknown;
  Phase phase = Phase::steady;
  Time time = 0;
  uint64_t count = 0;
  const Place* place = nullptr;
  const Place* after = nullptr;
  const Place* next = nullptr;
  const model::Site* site = nullptr;     // null if their names differ
  const model::Site* awaited = nullptr;  // of a dependency; likewise
  bool is_remainder = false;             // stands for many small parts
  bool is_before_first_call = false;
  std::vector<Running> running;  // the largest pieces of a host part, if it was sampled

  // Such as "host code between solver.py:40 and solver.py:44".
  std::string describe() const;
};

// The parts add up to the wall time exactly.
struct DeviceLedger {
  const model::Device* device = nullptr;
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

// Adds up one device's intervals. Time in which nothing was being recorded is left out.
class Bookkeeper final : public Observer {
 public:
  Bookkeeper(const Calendar& calendar, Places& places)
      : calendar_(calendar), places_(places), ledger_{&calendar.device(), calendar.bounds()} {}

  void interval(const Interval& interval) override;
  // Past `most_parts` in a phase, the small ones are added up by cause.
  DeviceLedger finish(size_t most_parts);

 private:
  using Key = std::array<uint32_t, 4>;
  struct Hash {
    size_t operator()(const Key& key) const {
      const uint64_t high = uint64_t{key[0]} << 32 | key[1], low = uint64_t{key[2]} << 32 | key[3];
      constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
      return (high * kGoldenRatio + low) * kGoldenRatio >> 32;
    }
  };
  struct OpenPart : Part {
    RunningTotals seen;
    Time last_began = model::kNoTime;  // so that a command or a gap counts once
  };
  OpenPart& part_for(Phase phase, const Reason& reason);

  const Calendar& calendar_;
  Places& places_;
  DeviceLedger ledger_;
  std::vector<std::pair<Key, OpenPart>> parts_;
  tsl::robin_map<Key, size_t, Hash> part_of_key_;
};

}  // namespace clprof::analysis
