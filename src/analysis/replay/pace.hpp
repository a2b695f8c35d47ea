// Whether a wait ends at a time that the other side sets, or lasts as long whenever it begins.
#pragma once

#include <optional>

#include "model/model.hpp"

namespace clprof::analysis {

// A run's own jitter is an experiment. If the other side keeps its pace, a thread that comes later than it
// did the last time waits that much less. So this regresses the change in the wait on the change in the lead.
class Pace {
 public:
  // `lead` is the time from the start of the awaited job to the start of the wait.
  void add(model::Time lead, model::Time wait);
  // None if the jitter does not tell.
  std::optional<bool> is_kept() const;

 private:
  double lead_ = 0, wait_ = 0;  // the latest
  double count_ = 0, lead_squares_ = 0, wait_squares_ = 0, products_ = 0;
  double votes_ = 0;  // changes that fit a kept pace better, less those that do not
};

}  // namespace clprof::analysis
