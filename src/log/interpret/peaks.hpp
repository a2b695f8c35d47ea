// The peak of a device's memory, and who held it then. Every command of the tool goes by this, and so does a
// log that folds its oldest records.
#pragma once

#include <bitset>
#include <vector>

#include "log/checkpoint_records.hpp"
#include "support/units.hpp"

namespace clprof::log {

// One level of one device. Its peak is the most that it has held at one instant, the first time that it did.
struct Gauge {
  int64_t now = 0;
  int64_t peak = 0;
  int64_t peak_time = 0;
};

using Levels = std::bitset<kLevels>;

// Returns the levels whose peak this change makes or completes.
template <std::derived_from<Gauge> Each>
Levels add_to_gauge(std::array<Each, kLevels>& gauges, Level level, int64_t time, int64_t bytes) {
  Levels peaks;
  Gauge& gauge = gauges[static_cast<size_t>(level)];
  gauge.now = saturating_add(gauge.now, bytes);
  if (gauge.now > gauge.peak) {
    gauge.peak = gauge.now;
    gauge.peak_time = time;
    peaks[static_cast<size_t>(level)] = true;
  }
  // What was reserved for a tensor comes just after it, and belongs to the peak that the tensor made.
  constexpr auto kTensors = static_cast<size_t>(Level::tensors);
  if (const Gauge& tensors = gauges[kTensors];
      level == Level::reserved && bytes > 0 && tensors.peak_time == time && tensors.now == tensors.peak)
    peaks[kTensors] = true;
  return peaks;
}

struct Held {
  int64_t bytes = 0;
  int64_t count = 0;  // of allocations

  void add(const Held& change) { *this = {saturating_add(bytes, change.bytes), count + change.count}; }
  bool operator==(const Held&) const = default;
};

// What each holder has now, and had at some marked moments, such as a peak. Holders are numbered from zero.
template <size_t kMarks>
class Holdings {
 public:
  const Held& now(size_t holder) const { return holders_[holder].now; }
  const Held& at(size_t mark, size_t holder) const { return holders_[holder].at[mark]; }

  void add(size_t index, const Held& change) {
    if (index >= holders_.size()) holders_.resize(index + 1);
    Holder& holder = holders_[index];
    holder.now.add(change);
    for (size_t mark = 0; mark < kMarks; ++mark) {
      if (!holder.has_changed[mark]) changed_[mark].push_back(index);
    }
    holder.has_changed.set();
  }

  // Moves a mark to the present, at a cost that goes by what has changed since.
  void set(size_t mark) {
    for (const size_t index : changed_[mark]) {
      Holder& holder = holders_[index];
      holder.at[mark] = holder.now;
      holder.has_changed[mark] = false;
    }
    changed_[mark].clear();
  }

  // Has a mark count a change that was just added, but not the others since it was set.
  void add_to(size_t mark, size_t index, const Held& change) { holders_[index].at[mark].add(change); }

  void copy(size_t from, size_t to) {
    changed_[to] = changed_[from];
    for (Holder& holder : holders_) {
      holder.at[to] = holder.at[from];
      holder.has_changed[to] = holder.has_changed[from];
    }
  }

 private:
  struct Holder {
    Held now;
    std::array<Held, kMarks> at{};
    std::bitset<kMarks> has_changed;  // since that mark was set
  };

  std::vector<Holder> holders_;
  std::array<std::vector<size_t>, kMarks> changed_;
};

}  // namespace clprof::log
