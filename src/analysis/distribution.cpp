#include "analysis/distribution.hpp"

#include <algorithm>

namespace clprof::analysis {

void Distribution::keep_only_counts() {
  octaves_.resize(64 - kBucketBits);
  for (const int64_t value : values_) count_in_bucket(value);
  values_ = std::vector<int64_t>();
}

void Distribution::each_bucket(auto&& visit) const {
  for (unsigned octave = 0; octave < octaves_.size(); ++octave) {
    const std::vector<uint64_t>& buckets = octaves_[octave];
    const int64_t width = octave == 0 ? 1 : int64_t{1} << (octave - 1);
    const int64_t first = octave == 0 ? 0 : buckets.size() * width;
    for (size_t bucket = 0; bucket < buckets.size(); ++bucket) {
      if (!visit(first + bucket * width + width / 2, buckets[bucket])) return;
    }
  }
}

void Distribution::add_thinned(Distribution& other, double step) {
  if (!other.is_exact()) keep_only_counts();
  double owed = step / 2;
  const auto take = [&](int64_t value, uint64_t count) {
    for (owed += static_cast<double>(count); owed >= step; owed -= step) add(value);
    return true;
  };
  std::ranges::sort(other.values_);
  for (const int64_t value : other.values_) take(value, 1);
  other.each_bucket(take);
}

int64_t Distribution::at_rank(uint64_t rank) {
  if (is_exact()) {
    std::nth_element(values_.begin(), values_.begin() + rank, values_.end());
    return values_[rank];
  }
  int64_t found = 0;
  uint64_t passed = 0;
  each_bucket([&](int64_t middle, uint64_t count) {
    found = middle;
    return (passed += count) <= rank;
  });
  return found;
}

int64_t Distribution::median() {
  const int64_t low = at_rank((count_ - 1) / 2);
  return count_ % 2 != 0 ? low : low + (at_rank(count_ / 2) - low) / 2;
}

int64_t Distribution::percentile(unsigned percent) { return at_rank((count_ * percent + 99) / 100 - 1); }

}  // namespace clprof::analysis
