// Where the device time went.
#pragma once

#include "analysis/communication/rank_times.hpp"
#include "analysis/completeness.hpp"
#include "analysis/memory/peaks.hpp"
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
  std::vector<DeviceMemory> memory;
  HostTime host;
  // These three are only by rank.
  std::optional<RankSpread> spread;
  std::optional<Straggler> straggler;
  std::map<uint32_t, RankTime> rank_times;
  Time wall = 0;
  bool suggests_sampling = false;
  Notices notices;

  // Null unless the row is a rank's.
  const RankTime* rank_time_of(const SummaryRow& row) const {
    const auto rank = row.main_site ? row.main_site->process->rank : std::nullopt;
    return rank && rank_times.contains(*rank) ? &rank_times.at(*rank) : nullptr;
  }
};

// Reads the trace once.
Summary summarize(model::Trace& trace, const Grouping& grouping = groupings().front(),
                  bool finds_critical_path = false);

}  // namespace clprof::analysis
