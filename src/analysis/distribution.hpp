#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace clprof::analysis {

// Quantiles of durations: exact while it keeps the values, and within 0.4% once told to keep only counts.
class Distribution {
 public:
  void add(int64_t value) {
    ++count_;
    if (octaves_.empty()) {
      values_.push_back(value);
    } else {
      count_in_bucket(value);
    }
  }

  // Both must be exact.
  void add(const Distribution& other) {
    count_ += other.count_;
    values_.insert(values_.end(), other.values_.begin(), other.values_.end());
  }
  // Keeps the room that the values took.
  void clear() {
    count_ = 0;
    values_.clear();
    octaves_.clear();
  }

  // Adds one in every `step` of another's values, evenly by rank, so that each counts for that much less.
  void add_thinned(Distribution& other, double step);

  uint64_t count() const { return count_; }
  size_t kept_values() const { return values_.size(); }
  bool is_exact() const { return octaves_.empty(); }
  void keep_only_counts();

  // For an even count, the mean of the middle two, rounded down. These need at least one value.
  int64_t median();
  // The smallest value that at least `percent` of the values do not exceed.
  int64_t percentile(unsigned percent);

 private:
  static constexpr unsigned kBucketBits = 7;
  static constexpr size_t kBuckets = 1 << kBucketBits;

  // Octave 0 holds the small values one by one; each later one covers twice the range in as many buckets.
  void count_in_bucket(int64_t value) {
    const auto octave = static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(value) >> kBucketBits));
    std::vector<uint64_t>& buckets = octaves_[octave];
    if (buckets.empty()) buckets.resize(kBuckets);
    ++buckets[value >> (octave == 0 ? 0 : octave - 1) & (kBuckets - 1)];
  }
  // Calls `visit(middle, count)` for each bucket in order, until it returns false.
  void each_bucket(auto&& visit) const;
  int64_t at_rank(uint64_t rank);

  uint64_t count_ = 0;
  std::vector<int64_t> values_;
  std::vector<std::vector<uint64_t>> octaves_;
};

}  // namespace clprof::analysis
