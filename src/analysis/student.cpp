#include "analysis/student.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace clprof::analysis {
namespace {

// For whole degrees of freedom, this is a finite series in the angle whose tangent is t / sqrt(freedom).
double share_within(double angle, uint64_t freedom) {
  const double cosine = std::cos(angle);
  const bool is_odd = freedom % 2 != 0;
  double sum = 0, term = is_odd ? cosine : 1;
  for (uint64_t power = is_odd; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return is_odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

}  // namespace

double student_t(double outside, uint64_t freedom) {
  // More would change it by under a percent.
  constexpr uint64_t kMostFreedom = 200;
  freedom = std::clamp<uint64_t>(freedom, 1, kMostFreedom);
  double low = 0, high = std::numbers::pi / 2;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = (low + high) / 2;
    (share_within(middle, freedom) < 1 - outside ? low : high) = middle;
  }
  return std::tan(high) * std::sqrt(static_cast<double>(freedom));
}

}  // namespace clprof::analysis
