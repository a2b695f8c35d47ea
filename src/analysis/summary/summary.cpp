#include "analysis/summary/summary.hpp"

#include <algorithm>

#include "analysis/replay/replay.hpp"
#include "analysis/summary/odd_repeats.hpp"
#include "analysis/summary/timing_cost.hpp"

namespace clprof::analysis {

namespace {

void add_critical_times(Summary& summary, const Labels& labels, const CriticalPath& path) {
  std::map<std::string, Time> times;
  for (uint32_t number = 1; number < labels.size(); ++number) {
    const Label& label = labels[number];
    if (label.role == Role::work && path.time[number] > 0)
      times[summary.grouping->key(*summary.model, {.site = label.site, .ranges = label.ranges})] +=
          path.time[number];
  }
  for (SummaryRow& row : summary.rows) row.critical = times[row.name];
}

}  // namespace

Summary summarize(model::Trace& trace, const Grouping& grouping, bool finds_critical_path) {
  const model::Model& model = trace.model();
  Summary result{&model, &grouping, Completeness(trace)};
  GroupTotals groups(model, grouping);
  const bool is_by_rank = grouping.name == std::string_view("rank");
  const bool needs_graph =
      finds_critical_path || (is_by_rank && std::ranges::any_of(model.sites, [](const auto& site) {
                                return site.communicates || site.kind == model::Kind::communication;
                              }));
  model::Timeline timeline(BusyTime::kStreams | (needs_graph ? Graph::kStreams : 0), model::kByGroup);
  BusyTime busy(trace, timeline);
  TimingCost timing(model);
  MemoryPeaks memory(trace);
  std::vector<model::Visitor*> visitors{&timeline, &groups,      &timing,
                                        &memory,   &result.host, &result.completeness};
  if (std::ranges::any_of(model.sites, &model::Site::sampled)) visitors.push_back(&busy);
  RankTotals ranks(trace);
  RankTimes times;
  Links links;
  if (is_by_rank) visitors.insert(visitors.end(), {&ranks, &times});
  if (needs_graph) visitors.push_back(&links);
  const bool is_by_layer = grouping.name == std::string_view("layer");
  GroupTotals modules(model, grouping_by("module"));
  if (is_by_layer) visitors.push_back(&modules);
  trace.read(visitors);
  result.rows = groups.rows();
  if (is_by_layer) count_repeats(result.rows, modules.rows());

  CriticalPath path;
  if (needs_graph) {
    links.match(timeline);
    const Graph graph = build_graph(trace, timeline, {}, links, {.labels_ranges = grouping.uses_ranges});
    path = find_critical_path(graph);
    const std::string lack = why_no_forecast(trace, result.completeness, graph);
    if (finds_critical_path && lack.empty()) add_critical_times(result, graph.labels, path);
    if (finds_critical_path && !lack.empty())
      result.notices.push_back("there is no critical path, because " + lack);
  }
  if (is_by_rank) {
    result.spread = ranks.spread();
    result.straggler = find_straggler(path, trace.wall_time());
    result.rank_times = times.by_rank(trace, waited_for(path));
  }
  if (trace.filter().splits_operators()) {
    for (SummaryRow& row : result.rows) row.flops = row.best_rate = row.peak_rate = 0;
  }
  result.memory = memory.result();
  result.devices = busy.result();
  result.wall = trace.wall_time();
  result.suggests_sampling = timing.slows_the_run(result.wall);

  Notices& notices = result.notices;
  if (grouping.shows_flops && std::ranges::none_of(model.sites, &model::Site::shapes))
    notices.emplace_back(
        "this run has no shapes: they need PyTorch, and a recording with --shapes or CLPROF_SHAPES=1");
  if (is_by_layer && model.torch_modules.empty())
    notices.emplace_back("this run has no modules: they need PyTorch, and in torch.profiler with_stack=True");
  notices = joined(notices, result.completeness.notices());
  if (!std::ranges::all_of(result.rows, &SummaryRow::quantiles_are_exact))
    notices.emplace_back(
        "with this many commands, the medians and p99s of large groups are estimates, within 0.4%");
  return result;
}

}  // namespace clprof::analysis
