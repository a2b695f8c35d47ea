#pragma once

#include <cstdint>
#include <vector>

namespace clprof::analysis {

// Durations in their order, as the sums of so many in a row. Two series can be set side by side, since
// batches grow by doubling.
class Series {
 public:
  void add(double duration) {
    if (count_ == kMostBatches * batch_size_) double_batches();
    if (count_++ % batch_size_ == 0) batches_.push_back(0);
    batches_.back() += duration;
    total_ += duration;
  }

  uint64_t count() const { return count_; }
  double total() const { return total_; }
  uint64_t batch_size() const { return batch_size_; }
  // The whole batches of this size, which is a power of two and at least `batch_size()`.
  std::vector<double> batches(uint64_t size) const {
    std::vector<double> sums(count_ / size);
    const uint64_t joined = size / batch_size_;
    for (size_t i = 0; i < sums.size() * joined; ++i) sums[i / joined] += batches_[i];
    return sums;
  }

 private:
  static constexpr uint64_t kMostBatches = 128;

  void double_batches() {
    batches_ = batches(2 * batch_size_);
    batch_size_ *= 2;
  }

  std::vector<double> batches_;
  uint64_t batch_size_ = 1;
  uint64_t count_ = 0;
  double total_ = 0;
};

}  // namespace clprof::analysis
