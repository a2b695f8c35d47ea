#include "analysis/distribution.hpp"

#include <algorithm>
#include <bit>

namespace clprof::analysis {

void Distribution::keep_only_counts() {
  octaves_.resize(64 - kBucketBits);
  for (const int64_t value : values_) count_in_bucket(value);
  values_ = std::vector<int64_t>();
}

// Octave 0 holds the small values one by one; each later one covers twice the range in as many buckets.
void Distribution::count_in_bucket(int64_t value) {
  const auto octave = static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(value) >> kBucketBits));
  std::unique_ptr<Octave>& buckets = octaves_[octave];
  if (!buckets) buckets = std::make_unique<Octave>();
  ++(*buckets)[value >> (octave == 0 ? 0 : octave - 1) & (buckets->size() - 1)];
}

int64_t Distribution::at_rank(uint64_t rank) {
  if (is_exact()) {
    std::nth_element(values_.begin(), values_.begin() + rank, values_.end());
    return values_[rank];
  }
  for (unsigned octave = 0;; ++octave) {
    if (!octaves_[octave]) continue;
    const Octave& buckets = *octaves_[octave];
    for (size_t bucket = 0; bucket < buckets.size(); rank -= buckets[bucket++]) {
      if (rank >= buckets[bucket]) continue;
      if (octave == 0) return bucket;
      const int64_t width = int64_t{1} << (octave - 1);
      return (buckets.size() + bucket) * width + width / 2;
    }
  }
}

int64_t Distribution::median() {
  const int64_t low = at_rank((count_ - 1) / 2);
  return count_ % 2 != 0 ? low : low + (at_rank(count_ / 2) - low) / 2;
}

int64_t Distribution::percentile(unsigned percent) { return at_rank((count_ * percent + 99) / 100 - 1); }

}  // namespace clprof::analysis
