#pragma once

#include <utility>

#include "model/model.hpp"

namespace clprof::analysis {

// A series of any length in a bounded number of bins, which widen as it grows. Only bins with something in
// them are kept. A `Bin` has the `time` of its first event, and can `merge` the one after it.
template <class Bin, size_t kMost>
class TimeBins {
 public:
  bool share_a_bin(model::Time a, model::Time b) const { return a >> shift_ == b >> shift_; }

  // In order of time.
  void add(Bin bin) {
    append(std::move(bin));
    if (bins_.size() <= kMost) return;
    while (bins_.size() > kMost / 4 * 3 && shift_ < 62) {
      ++shift_;
      for (Bin& each : std::exchange(bins_, {})) append(std::move(each));
    }
  }

  const std::vector<Bin>& bins() const { return bins_; }

 private:
  void append(Bin bin) {
    if (!bins_.empty() && share_a_bin(bins_.back().time, bin.time)) return bins_.back().merge(std::move(bin));
    bins_.push_back(std::move(bin));
  }

  std::vector<Bin> bins_;
  int shift_ = 0;
};

}  // namespace clprof::analysis
