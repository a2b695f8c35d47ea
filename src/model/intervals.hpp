// Unions of intervals of time. Each interval includes its start and not its end.
#pragma once

#include <algorithm>
#include <vector>

#include "model/model.hpp"

namespace clprof::model {

// The length of the union of intervals that come in order of start, in constant memory.
class UnionLength {
 public:
  // Returns how much the union has grown.
  Time add(Time from, Time until) {
    const Time added = std::max<Time>(until - std::max(from, end_), 0);
    length_ += added;
    end_ = std::max(end_, until);
    return added;
  }

  Time end() const { return end_; }
  // `time` is no earlier than the latest start.
  Time length_before(Time time) const { return length_ - std::max<Time>(end_ - time, 0); }

 private:
  Time end_ = 0;
  Time length_ = 0;
};

// The union itself, of intervals that come in any order.
class IntervalSet {
 public:
  using Intervals = std::vector<std::pair<Time, Time>>;

  // A hole no longer than `bridged` is filled.
  explicit IntervalSet(Time bridged = 0) : bridged_(bridged) {}

  void add(Time from, Time until);

  // In order, and apart.
  const Intervals& intervals() const {
    if (intervals_.size() != merged_) merge();
    return intervals_;
  }
  Time length() const { return length_within(0, kNoTime); }
  Time length_within(Time from, Time until) const {
    const Intervals& all = intervals();
    if (all.size() == 1)
      return std::max<Time>(std::min(until, all[0].second) - std::max(from, all[0].first), 0);
    Time total = 0;
    auto each = std::ranges::upper_bound(all, from, {}, &Intervals::value_type::second);
    for (; each != all.end() && each->first < until; ++each)
      total += std::max<Time>(std::min(until, each->second) - std::max(from, each->first), 0);
    return total;
  }
  IntervalSet without(const IntervalSet& holes) const;

 private:
  void merge() const;

  Time bridged_;
  // Merging is put off until it is needed, or until the list has doubled.
  mutable Intervals intervals_;
  mutable size_t merged_ = 0;
};

}  // namespace clprof::model
