// The call tree of the device's time and the host's.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/tree/call_tree.hpp"
#include "analysis/tree/site_times.hpp"

namespace clprof::analysis {

struct TreeOptions {
  double least_share = 0.02;
  size_t most_rows = 50;
  bool has_text = true;

  static TreeOptions with(bool all_rows) { return all_rows ? TreeOptions{0.001, 5000} : TreeOptions(); }
};

// It points into the trace's model and the steps.
struct TimeTree {
  std::vector<TreeRow> rows;
  bool is_device_estimated = false;
  Time sample_period = 0;  // of the host; zero if its times are measured
  bool has_host = false;
  bool knows_idle = false;
};

// The timeline must keep the streams of `StackTimes`.
TimeTree time_tree(const model::Model& model, model::Timeline& timeline, SiteTimes& sites, const Steps& steps,
                   const Completeness& counts, const TreeOptions& options);

struct TreeSummary {
  Completeness completeness;
  Steps steps;
  TimeTree tree;
  Notices notices;
};
// Reads the trace once.
TreeSummary summarize_tree(model::Trace& trace, const StepHint& hint, const TreeOptions& options);

}  // namespace clprof::analysis
