#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace clprof::analysis {

// Durations in their order, in bounded memory: it keeps the sum of each batch of so many in a row. Only the
// last batch may be short.
class Series {
 public:
  static constexpr uint64_t kMostBatches = 512;

  Series() = default;
  // So many durations of zero, for `add_to` to fill in.
  Series(uint64_t count, uint64_t batch_size)
      : sums_((count + batch_size - 1) / batch_size), batch_size_(batch_size), count_(count) {}

  void add(double duration) {
    if (count_ == kMostBatches * batch_size_) double_batches();
    if (count_++ % batch_size_ == 0) sums_.push_back(0);
    add_to(sums_.size() - 1, duration);
  }
  void add_to(size_t batch, double duration) {
    sums_[batch] += duration;
    total_ += duration;
  }
  // The other's durations follow these.
  void append(const Series& other) {
    for (size_t batch = 0; batch < other.sums_.size(); ++batch) {
      const uint64_t size = other.count_in(batch, batch + 1);
      for (uint64_t i = 0; i < size; ++i) add(other.sums_[batch] / static_cast<double>(size));
    }
  }
  // Adds each of the other's durations to the one in its place. They have the same count, unless one is
  // empty.
  void overlay(const Series& other) {
    if (count_ == 0) *this = {other.count_, other.batch_size_};
    for (size_t batch = 0; batch < other.sums_.size(); ++batch) add_to(batch, other.sums_[batch]);
  }

  uint64_t count() const { return count_; }
  double total() const { return total_; }
  // The mean duration in each batch. Neighbours are joined if there are more than `most`.
  std::vector<double> batch_means(size_t most = kMostBatches) const {
    std::vector<double> means(std::min(most, sums_.size()));
    for (size_t i = 0; i < means.size(); ++i) {
      const size_t first = i * sums_.size() / means.size(), end = (i + 1) * sums_.size() / means.size();
      for (size_t batch = first; batch < end; ++batch) means[i] += sums_[batch];
      means[i] /= static_cast<double>(count_in(first, end));
    }
    return means;
  }

 private:
  uint64_t count_in(size_t first_batch, size_t end_batch) const {
    return std::min(end_batch * batch_size_, count_) - first_batch * batch_size_;
  }
  void double_batches() {
    for (size_t i = 0; i < kMostBatches / 2; ++i) sums_[i] = sums_[2 * i] + sums_[2 * i + 1];
    sums_.resize(kMostBatches / 2);
    batch_size_ *= 2;
  }

  std::vector<double> sums_;
  uint64_t batch_size_ = 1;
  uint64_t count_ = 0;
  double total_ = 0;
};

}  // namespace clprof::analysis
