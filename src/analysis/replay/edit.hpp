#pragma once

#include "analysis/replay/graph.hpp"

namespace clprof::analysis {

// A change to the program, as a change to the lengths of its graph's edges.
struct Edit {
  // As a scale, this takes an edge out, so that nothing waits along it.
  static constexpr double kCut = -1;

  struct Change {
    uint32_t label = 0;
    double scale = 1;
  };

  // `scale_of(label)` is 1 for those that stay as they are.
  static Edit of(const Labels& labels, auto&& scale_of) {
    Edit edit;
    for (uint32_t number = 1; number < labels.size(); ++number) {
      if (const double scale = scale_of(labels[number]); scale != 1) edit.changes.push_back({number, scale});
    }
    return edit;
  }

  std::vector<Change> changes;  // in order of label
  // Lags that the recording does not show are taken to be so many times their usual length.
  double usual_lags = 1;
  // Of each wait that is cut, the last stays, as when the program waits once after its loop.
  bool keeps_last_waits = false;
};

// The scale of a label, if the calls of which `is_removed(site)` holds are taken out of the program with
// their commands. The short stretch of host code before a call is the cost of making it.
double scale_without_calls(const Label& label, auto&& is_removed) {
  const bool is_own = label.site && is_removed(*label.site);
  if (label.role != Role::host) return !is_own ? 1 : label.role == Role::wake ? Edit::kCut : 0;
  const Time removed = (is_own && !label.is_long() ? label.time - label.in_launch : 0) +
                       (label.after && is_removed(*label.after) ? label.in_launch : 0);
  return removed <= 0 ? 1 : 1 - static_cast<double>(removed) / static_cast<double>(label.time);
}

}  // namespace clprof::analysis
