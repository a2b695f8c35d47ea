#include "analysis/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace clprof::analysis {
namespace {

Time to_time(double nanoseconds) {
  return std::llround(std::min(nanoseconds, static_cast<double>(model::kLongestRun)));
}

// Student's t, two-sided at 95%. From four degrees of freedom on, the series is within 1%.
double student_t(uint64_t freedom) {
  constexpr std::array kFew{12.706, 4.303, 3.182};
  if (freedom <= kFew.size()) return kFew[freedom - 1];
  const auto n = static_cast<double>(freedom);
  return 1.960 + (2.372 + (2.823 + 2.556 / n) / n) / n;
}

}  // namespace

void Moments::add(Time duration) {
  const auto value = static_cast<double>(duration);
  const double distance = value - mean;
  mean += distance / static_cast<double>(++count);
  scatter += distance * (value - mean);
}

void Draws::add(const model::Command& command) {
  if (command.status == model::Status::ok) timed.add(command.duration);
  untimed += command.status == model::Status::untimed;
}

Time Estimate::time() const { return to_time(total); }

Time Estimate::error() const { return to_time(std::sqrt(error_squared)); }

Estimate& Estimate::operator+=(const Estimate& other) {
  commands += other.commands;
  unestimated += other.unestimated;
  total += other.total;
  error_squared += other.error_squared;
  return *this;
}

void UntimedWork::add(const model::Command& command) {
  const model::Site& site = *command.site;
  Family& family = *family_of_site_.get(
      site, [&] { return &families_.try_emplace(site.family->index, Family{site.family}).first->second; });
  if (site.sampled) family.draws.add(command);
  if (command.status == model::Status::ok) family.all_timed.add(family.latest = command.duration);
}

Estimate UntimedWork::estimate(const model::Site& site, const Draws& part) const {
  if (part.untimed == 0) return {};
  const Family& family = families_.at(site.index);
  const Moments& drawn = family.draws.timed;
  const Moments& spread = part.timed.count >= 2 ? part.timed : drawn.count >= 2 ? drawn : family.all_timed;
  if (spread.count < 2) return {.commands = part.untimed, .unestimated = part.untimed};
  // With no draw at all, the last of the first launches is the most like those that follow.
  const Moments level = part.timed.count != 0 ? part.timed
                        : drawn.count != 0    ? drawn
                                              : Moments{1, static_cast<double>(family.latest)};

  const auto untimed = static_cast<double>(part.untimed), known = static_cast<double>(level.count);
  const double variance = spread.scatter / static_cast<double>(spread.count - 1);
  const double t = student_t(spread.count - 1);
  return {.commands = part.untimed,
          .total = untimed * level.mean,
          .error_squared = t * t * variance * (untimed * untimed / known + untimed)};
}

}  // namespace clprof::analysis
