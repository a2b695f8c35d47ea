#include "analysis/student.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

namespace clprof::analysis {

double student_t(double outside, uint64_t freedom) {
  // More degrees of freedom would narrow a 95% confidence interval by under a percent.
  constexpr uint64_t kMostFreedom = 200;
  constexpr double kLeastOutside = 1e-12;  // so that the quantile is finite
  // By default Boost computes in long double, which is emulated on aarch64.
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDouble> distribution(
      std::clamp<uint64_t>(freedom, 1, kMostFreedom));
  return quantile(complement(distribution, std::clamp(outside, kLeastOutside, 1.0) / 2));
}

}  // namespace clprof::analysis
