#include "report/report.hpp"

#include "analysis/explain/explanation.hpp"
#include "report/page.hpp"
#include "report/sections/findings.hpp"
#include "report/sections/flame.hpp"
#include "report/sections/memory.hpp"
#include "report/sections/run_facts.hpp"
#include "report/sections/tables.hpp"
#include "report/timeline/timeline.hpp"
#include "results/shared.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

// The most that each part may take, in hundredths of the room. The timeline gets all that they leave.
constexpr size_t kFindingsShare = 15, kTablesShare = 15, kModulesShare = 4, kTreeShare = 4, kFlameShare = 8,
                 kHostFlameShare = 5, kMemoryShare = 8, kRunShare = 3, kSourcesShare = 2;
constexpr size_t kRoomForOmissions = 4000;
constexpr size_t kBytesPerTreeRow = 400, kMostTreeRows = 1000;
constexpr double kThinnestBranch = 0.003;

// How much of an explanation suits a page of that limit.
analysis::ExplainOptions explain_options(const model::Model& model, size_t limit, analysis::StepHint steps) {
  // Bytes of the page for each row of steps, and for each part in each phase of a device.
  constexpr size_t kBytesPerStepRow = 8000, kBytesPerPart = 5000, kFewestParts = 3;
  analysis::ExplainOptions options{.steps = std::move(steps)};
  options.most_step_rows = std::min(options.most_step_rows, limit / kBytesPerStepRow);
  const size_t devices = std::max<size_t>(model.devices.size(), 1);
  options.most_parts = std::clamp(limit / kBytesPerPart / devices, kFewestParts, options.most_parts);
  return options;
}

}  // namespace

Notices write(model::Trace& trace, const Options& options, OutputFile& out) {
  const model::Model& model = trace.model();
  const size_t room = options.limit - 1 - kPageBeforeData.size() - kPageAfterData.size();
  const auto share = [&](size_t hundredths) { return room / 100 * hundredths; };
  model::Timeline events(analysis::kStreamsOfExplain | Timeline::kStreams, model::kByGroup);
  Census census(model);
  Flame flame(model, share(kFlameShare), nullptr), host_flame(model, share(kHostFlameShare), &events);
  std::vector<model::Visitor*> visitors{&census, &flame};
  const std::vector<const analysis::Grouping*> groupings = useful_groupings(model);
  std::deque<analysis::GroupTotals> tables;
  for (const analysis::Grouping* grouping : groupings)
    visitors.push_back(&tables.emplace_back(model, *grouping));
  Timeline::Plan plan;
  analysis::ExplainOptions asked = explain_options(model, options.limit, options.steps);
  asked.on_graph = [&](const analysis::Graph& graph, const analysis::Steps& steps) {
    plan = Timeline::plan(trace, events, census, graph, steps, room);
  };
  const analysis::Explanation explanation = analysis::explain(trace, asked, events, visitors);
  if (!explanation.replayed) plan.path = {};

  SourceLines sources(options.has_source_text, share(kSourcesShare));
  Omissions omissions;
  Json data = {{"version", CLPROF_VERSION}, {"limit_bytes", options.limit}, {"tables", Json::array()}};
  data["findings"] = findings_for_page(results::explanation_as_json(explanation), model,
                                       share(kFindingsShare), sources, omissions);
  data["findings"]["step_part_columns"] = results::step_parts_table(explanation.step_parts).page_columns();
  data["memory"] = memory_as_json(explanation.memory, plan.shifts, share(kMemoryShare), sources, omissions);

  for (const analysis::Grouping* grouping : groupings) {
    std::vector<analysis::SummaryRow> rows = tables.front().rows();
    tables.pop_front();
    if (trace.filter().splits_operators()) {
      for (analysis::SummaryRow& row : rows) row.flops = 0;
    }
    if (grouping->name == std::string_view("module"))
      data["modules"] = module_tree_as_json(model, rows, share(kModulesShare), sources, omissions);
    data["tables"].push_back(
        table_as_json(*grouping, rows, share(kTablesShare) / groupings.size(), sources, omissions));
  }
  const analysis::TreeOptions tree{kThinnestBranch,
                                   std::min(share(kTreeShare) / kBytesPerTreeRow, kMostTreeRows),
                                   options.has_source_text};
  data["tree"] = call_tree_as_json(
      analysis::time_tree(model, events, flame.sites(), explanation.steps, explanation.completeness, tree),
      share(kTreeShare), omissions);
  for (const auto& [name, graph] : {std::pair("flame", &flame), {"host_flame", &host_flame}}) {
    for (std::string& each : graph->finish()) omissions.push_back(std::move(each));
    data[name] = graph->take();
  }
  data["run"] = run_as_json(trace, explanation.completeness, share(kRunShare), sources);

  Timeline timeline(trace, events, census, std::move(plan), room);
  const size_t taken = serialized(data).size() + share(kSourcesShare) + kRoomForOmissions;
  data["timeline"] = timeline.finish(room - std::min(taken, room), sources, omissions);
  data["sources"] = sources.take();
  data["omissions"] = omissions;

  const std::string json = serialized(data);
  if (json.size() > room)
    throw Error("{}: this run does not fit in {}; raise --max-size", out.name(), format_bytes(options.limit));
  out.write(kPageBeforeData);
  out.write(json);
  out.write(kPageAfterData);
  out.commit();
  return joined(explanation.completeness.notices_with_verdict(), omissions);
}

}  // namespace clprof::report
