#pragma once

#include <array>
#include <cstdint>
#include <memory>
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

  size_t kept_values() const { return values_.size(); }
  bool is_exact() const { return octaves_.empty(); }
  void keep_only_counts();

  // For an even count, the mean of the middle two, rounded down. These need at least one value.
  int64_t median();
  // The smallest value that at least `percent` of the values do not exceed.
  int64_t percentile(unsigned percent);

 private:
  static constexpr unsigned kBucketBits = 7;
  using Octave = std::array<uint64_t, 1 << kBucketBits>;

  void count_in_bucket(int64_t value);
  int64_t at_rank(uint64_t rank);

  uint64_t count_ = 0;
  std::vector<int64_t> values_;
  std::vector<std::unique_ptr<Octave>> octaves_;
};

}  // namespace clprof::analysis
