// Where the device time went.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/ranks.hpp"
#include "analysis/summary/busy_time.hpp"
#include "analysis/summary/groups.hpp"
#include "analysis/summary/host_time.hpp"

namespace clprof::analysis {

// It points into the trace's model.
struct Summary {
  const model::Model* model = nullptr;
  const Grouping* grouping = nullptr;
  Completeness completeness;
  std::vector<SummaryRow> rows;  // the largest total first
  std::vector<DeviceUse> devices;
  HostTime host;
  std::optional<RankSpread> spread;  // only by rank
  Time wall = 0;
  bool suggests_sampling = false;
  Notices notices;
};

// Reads the trace once.
Summary summarize(model::Trace& trace, const Grouping& grouping = groupings().front());

}  // namespace clprof::analysis
