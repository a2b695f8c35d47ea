#pragma once

#include <optional>
#include <vector>

#include "model/model.hpp"

namespace clprof::exports {

// Viewers hide or drop bars that overlap on one row, so a queue or thread is spread over several: its lanes.
// Bars must come in order of start, and an outer one before those inside it.
class Lanes {
 public:
  // `deepest` is how many bars a lane may hold one inside another; 1 keeps all bars apart.
  Lanes(size_t most, size_t deepest) : most_(most), deepest_(deepest) {}

  // The first lane with room, counted from zero, or none if all are taken. A new lane has the next number.
  std::optional<size_t> place(model::Time start, model::Time end);
  // After `place` has failed: puts the bar on the lane that is free soonest, over what is there.
  size_t cover(model::Time end);

 private:
  size_t most_;
  size_t deepest_;
  std::vector<std::vector<model::Time>> open_ends_;  // by lane, outermost first
};

}  // namespace clprof::exports
