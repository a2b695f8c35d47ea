#include "analysis/compare/several_runs.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/student.hpp"

namespace clprof::analysis {
namespace {

Moments moments_of(const std::vector<double>& values, double factor = 1) {
  Moments moments;
  for (const double value : values) moments.add(factor * value);
  return moments;
}

}  // namespace

Totals::Totals(std::vector<double> before, std::vector<double> after, bool are_paired)
    : before_(std::move(before)),
      after_(std::move(after)),
      are_paired_(are_paired),
      old_mean_(moments_of(before_).mean),
      new_mean_(moments_of(after_).mean) {}

// A slow machine multiplies times, so they are told apart best by their logarithms.
double Totals::evidence(double chance, double factor) const {
  const auto logarithms = [](std::vector<double> totals) {
    for (double& total : totals) total = std::log(total);
    return totals;
  };
  const bool has_zero = std::ranges::count(before_, 0) + std::ranges::count(after_, 0) != 0;
  if (has_zero && factor != 1) return 0;
  const Totals scaled = has_zero ? *this : Totals(logarithms(before_), logarithms(after_), are_paired_);
  const double change = scaled.new_mean_ - scaled.old_mean_;
  return change * (new_mean_ - old_mean_) > 0
             ? (std::abs(change) - std::log(factor)) / scaled.error(1, chance)
             : 0;
}

double Totals::error(double ratio, double chance) const {
  const auto old_runs = static_cast<double>(before_.size()), new_runs = static_cast<double>(after_.size());
  if (are_paired_) {
    Moments differences;
    for (size_t i = 0; i < after_.size(); ++i) differences.add(after_[i] - ratio * before_[i]);
    return student_t(chance, differences.count - 1) * std::sqrt(differences.variance() / new_runs);
  }
  const Moments before = moments_of(before_, ratio), after = moments_of(after_);
  if (before.count == 1 || after.count == 1) {
    const Moments& several = before.count == 1 ? after : before;
    return student_t(chance, several.count - 1) *
           std::sqrt(several.variance() * (1 / old_runs + 1 / new_runs));
  }
  // Welch's test.
  const double of_old = before.variance() / old_runs, of_new = after.variance() / new_runs,
               both = of_old + of_new;
  if (both == 0) return 0;
  const double freedom = both * both / (of_old * of_old / (old_runs - 1) + of_new * of_new / (new_runs - 1));
  return student_t(chance, std::llround(freedom)) * std::sqrt(both);
}

}  // namespace clprof::analysis
