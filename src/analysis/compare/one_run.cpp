#include "analysis/compare/one_run.hpp"

#include <cmath>
#include <numeric>

#include "analysis/student.hpp"

namespace clprof::analysis {
namespace {

using Sums = std::vector<double>;

constexpr size_t kFewestBatches = 4, kMostBatches = 8;

double sum_of(const Sums& sums) { return std::accumulate(sums.begin(), sums.end(), 0.0); }

// A whole run may be as far off as one of its batches was, so the batches' scatter is not divided by their
// number. This is a share of the new total.
double wander(const Sums& before, const Sums& after) {
  const size_t count = std::min(before.size(), after.size()), batches = std::min(count, kMostBatches);
  Sums old_batches(batches), new_batches(batches);
  for (size_t i = 0; i < count; ++i) {
    old_batches[i * batches / count] += before[i];
    new_batches[i * batches / count] += after[i];
  }
  const double old_total = sum_of(old_batches), new_total = sum_of(new_batches);
  if (old_total == 0 || new_total == 0) return 0;
  Moments misses;
  for (size_t i = 0; i < batches; ++i) misses.add(new_batches[i] / new_total - old_batches[i] / old_total);
  return student_t(0.05, batches - 1) * std::sqrt(misses.variance()) * static_cast<double>(batches);
}

class NoiseSum {
 public:
  void add(const Series& before, const Series& after) {
    const uint64_t size = std::max(before.batch_size(), after.batch_size());
    if (std::min(before.count(), after.count()) / size >= kFewestBatches) {
      judged(wander(before.batches(size), after.batches(size)) * after.total(),
             before.total() + after.total());
    } else if (before.count() == after.count()) {
      few_before_.push_back(before.total());
      few_after_.push_back(after.total());
    } else {
      add_alone(before);
      add_alone(after);
    }
  }

  // What cannot be judged is taken to be off by half.
  std::optional<double> finish() {
    const double few = sum_of(few_before_) + sum_of(few_after_);
    if (few_after_.size() >= kFewestBatches) {
      judged(wander(few_before_, few_after_) * sum_of(few_after_), few);
    } else {
      unjudged_time_ += few / 2;
    }
    return judged_time_ > unjudged_time_ / 4 ? std::optional(noise_ + unjudged_time_ / 2) : std::nullopt;
  }

 private:
  // With nothing to set it beside, its own variety has to count as noise.
  void add_alone(const Series& series) {
    const Sums batches = series.batches(series.batch_size());
    if (batches.size() >= kFewestBatches)
      return judged(wander(Sums(batches.size(), 1), batches) * series.total(), series.total());
    unjudged_time_ += series.total();
  }
  void judged(double noise, double time) {
    noise_ += noise;
    judged_time_ += time;
  }

  Sums few_before_, few_after_;
  double noise_ = 0, judged_time_ = 0, unjudged_time_ = 0;
};

}  // namespace

std::optional<double> noise_within_runs(const Measure& before, const Measure& after) {
  static const Series kNone;
  NoiseSum sum;
  double seen = 0;
  for (const auto& [key, series] : before.strata) {
    const auto other = after.strata.find(key);
    sum.add(series, other != after.strata.end() ? other->second : kNone);
    seen += series.total();
  }
  for (const auto& [key, series] : after.strata) {
    if (!before.strata.contains(key)) sum.add(kNone, series);
    seen += series.total();
  }
  const std::optional<double> noise = sum.finish();
  if (!noise) return std::nullopt;
  // The durations may be a sample of the totals, or add up to many times a median.
  const double scale = (static_cast<double>(before.total) + static_cast<double>(after.total)) / seen;
  return *noise * scale + static_cast<double>(before.sampling_error) +
         static_cast<double>(after.sampling_error);
}

}  // namespace clprof::analysis
