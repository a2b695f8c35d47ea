#include "analysis/replay/pace.hpp"

#include <cmath>
#include <utility>

namespace clprof::analysis {

void Pace::add(model::Time lead, model::Time wait) {
  const double last_lead = std::exchange(lead_, static_cast<double>(lead));
  const double last_wait = std::exchange(wait_, static_cast<double>(wait));
  const double later = lead_ - last_lead, longer = wait_ - last_wait;
  // A larger change is a pass that had no need to wait.
  if (later == 0 || std::abs(later) >= std::min({lead_ / 2, last_lead / 2, std::max(wait_, last_wait)}))
    return;
  ++count_;
  lead_squares_ += later * later;
  wait_squares_ += longer * longer;
  products_ += later * longer;
  votes_ += std::abs(longer + later) < std::abs(longer) ? 1 : -1;
}

// One stall of the whole machine can decide a regression, so the single changes must lean the same way.
std::optional<bool> Pace::is_kept() const {
  constexpr double kFewest = 8, kErrors = 3, kErrorsOfVotes = 1.5;
  if (count_ < kFewest) return std::nullopt;
  const double slope = products_ / lead_squares_;
  const double error =
      std::sqrt(std::max(wait_squares_ - slope * products_, 0.0) / (count_ - 1) / lead_squares_);
  const bool is_kept = slope < -0.5;
  const double from_other = is_kept ? -slope : slope + 1, votes = is_kept ? votes_ : -votes_;
  if (from_other < kErrors * error || votes < kErrorsOfVotes * std::sqrt(count_)) return std::nullopt;
  return is_kept;
}

}  // namespace clprof::analysis
