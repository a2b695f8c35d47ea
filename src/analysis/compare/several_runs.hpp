// The noise of a change, judged from the variation between replicates.
#pragma once

#include <vector>

namespace clprof::analysis {

// Of a confidence interval.
inline constexpr double kMissChance = 0.05;

// One figure, from each run of each side, or from each batch of its one run.
class Totals {
 public:
  // With `are_paired`, the two sides' runs took turns, so what slowed both of a pair cancels. One side may
  // have a single run.
  Totals(std::vector<double> before, std::vector<double> after, bool are_paired);

  double old_mean() const { return old_mean_; }
  double new_mean() const { return new_mean_; }
  // Half the width of the new mean's interval, if the old one is held fixed. It misses with this chance.
  double noise(double chance) const { return error(old_mean_ > 0 ? new_mean_ / old_mean_ : 1, chance); }
  // The change beyond this factor either way, over the most that noise would give but for this chance.
  double evidence(double chance, double factor = 1) const;
  // Half the width of the interval for the mean of `after - ratio * before`.
  double error(double ratio, double chance) const;

 private:
  std::vector<double> before_, after_;
  bool are_paired_;
  double old_mean_, new_mean_;
};

}  // namespace clprof::analysis
