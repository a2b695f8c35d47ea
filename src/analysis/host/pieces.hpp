// Cuts the tree of the user's sampled frames at the level that tells most.
#pragma once

#include "analysis/host/running.hpp"

namespace clprof::analysis {

// All samples under one line, or under one call on it. With no frames, those of one state and range.
struct HostPiece {
  std::vector<const RunningTotals::Total*> totals;
  Time weight = 0;
  size_t depth = 0;           // how many own frames the first of them has down to that line
  bool is_whole = false;      // it cannot be opened
  bool is_last_line = false;  // of each of its samples, however they came there

  const model::HostStack& stack() const { return *totals[0]->first.stack; }
  const model::Frame* frame() const { return depth != 0 ? stack().own_frames[depth - 1] : nullptr; }
  // The own frame that its line had called in one of its samples. Null if there is none.
  const model::Frame* next_frame(const model::HostStack& of) const {
    return !is_last_line && of.own_frames.size() > depth ? of.own_frames[depth] : nullptr;
  }
};

// The largest first, and after `most` of them those in which the thread was held.
std::vector<HostPiece> largest_pieces(std::vector<const RunningTotals::Total*> totals, const Places& places,
                                      size_t most);

}  // namespace clprof::analysis
