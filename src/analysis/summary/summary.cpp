#include "analysis/summary/summary.hpp"

#include <algorithm>

#include "analysis/summary/timing_cost.hpp"

namespace clprof::analysis {

Summary summarize(model::Trace& trace, const Grouping& grouping) {
  const model::Model& model = trace.model();
  Summary result{&model, &grouping, Completeness(trace)};
  GroupTotals groups(model, grouping);
  const bool is_by_rank = grouping.name == std::string_view("rank");
  model::Timeline timeline(BusyTime::kStreams | (is_by_rank ? model::kMeetings : 0), model::kByGroup);
  BusyTime busy(trace, timeline);
  TimingCost timing(model);
  MemoryPeaks memory(trace);
  std::vector<model::Visitor*> visitors{&timeline, &groups,      &timing,
                                        &memory,   &result.host, &result.completeness};
  if (std::ranges::any_of(model.sites, &model::Site::sampled)) visitors.push_back(&busy);
  if (is_by_rank) {
    RankTotals ranks(trace);
    RankWaits waits;
    RankTimes times;
    visitors.insert(visitors.end(), {&ranks, &waits, &times});
    trace.read(visitors);
    waits.finish(trace, timeline);
    result.spread = ranks.spread();
    result.straggler = waits.straggler();
    result.rank_times = times.by_rank(trace, waits);
  } else {
    trace.read(visitors);
  }

  result.rows = groups.rows();
  if (trace.filter().splits_operators()) {
    for (SummaryRow& row : result.rows) row.flops = 0;
  }
  result.memory = memory.result();
  result.devices = busy.result();
  result.wall = trace.wall_time();
  result.suggests_sampling = timing.slows_the_run(result.wall);

  Notices& notices = result.notices;
  if (grouping.shows_flops && std::ranges::none_of(model.sites, &model::Site::shapes))
    notices.emplace_back(
        "this run has no shapes: they need PyTorch, and a recording with --shapes or CLPROF_SHAPES=1");
  notices = joined(notices, result.completeness.notices());
  if (!std::ranges::all_of(result.rows, &SummaryRow::quantiles_are_exact))
    notices.emplace_back(
        "with this many commands, the medians and p99s of large groups are estimates, within 0.4%");
  return result;
}

}  // namespace clprof::analysis
