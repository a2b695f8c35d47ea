#include "model/intervals.hpp"

namespace clprof::model {

void IntervalSet::add(Time from, Time until) {
  constexpr size_t kBatch = 1024;
  intervals_.emplace_back(from, until);
  if (intervals_.size() > 2 * merged_ + kBatch) merge();
}

void IntervalSet::merge() const {
  const auto added = intervals_.begin() + static_cast<ptrdiff_t>(merged_);
  std::sort(added, intervals_.end());
  std::inplace_merge(intervals_.begin(), added, intervals_.end());
  merged_ = 0;
  for (const auto& [from, until] : intervals_) {
    if (merged_ != 0 && from - bridged_ <= intervals_[merged_ - 1].second) {
      intervals_[merged_ - 1].second = std::max(intervals_[merged_ - 1].second, until);
    } else {
      intervals_[merged_++] = {from, until};
    }
  }
  intervals_.resize(merged_);
}

IntervalSet IntervalSet::without(const IntervalSet& holes) const {
  IntervalSet left;
  auto hole = holes.intervals().begin();
  for (const auto& [from, until] : intervals()) {
    Time at = from;
    for (; hole != holes.intervals().end() && hole->first < until; ++hole) {
      if (at < hole->first) left.add(at, hole->first);
      at = std::max(at, hole->second);
      if (hole->second > until) break;
    }
    if (at < until) left.add(at, until);
  }
  return left;
}

}  // namespace clprof::model
