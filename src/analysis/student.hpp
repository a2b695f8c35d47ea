#pragma once

#include <cstdint>

namespace clprof::analysis {

struct Moments {
  uint64_t count = 0;
  double mean = 0;
  double scatter = 0;  // the sum of squared distances from the mean

  void add(double value) {
    const double distance = value - mean;
    mean += distance / static_cast<double>(++count);
    scatter += distance * (value - mean);
  }
  void add(const Moments& more) {
    if (more.count == 0) return;
    const double distance = more.mean - mean,
                 share = static_cast<double>(more.count) / static_cast<double>(count + more.count);
    scatter += more.scatter + distance * distance * static_cast<double>(count) * share;
    mean += distance * share;
    count += more.count;
  }
  // It needs two values.
  double variance() const { return scatter / static_cast<double>(count - 1); }
};

// The t for which a share `outside` of Student's distribution lies beyond -t and t.
double student_t(double outside, uint64_t freedom);

}  // namespace clprof::analysis
