#include "report/sections/tables.hpp"

#include <fmt/core.h>

#include "analysis/summary/module_tree.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

using analysis::SummaryRow;

// What a row has in common with a sum of rows.
Json totals_as_json(const SummaryRow& row) {
  return {{"calls", row.calls}, {"timed", row.timed}, {"total_ns", row.total}, {"percent", row.percent}};
}

Json row_as_json(const SummaryRow& row, SourceLines& sources) {
  Json json = totals_as_json(row);
  json.update({{"name", text(row.name)},
               {"kind", row.kind ? model::to_string(*row.kind) : ""},
               {"mean_ns", row.mean()},
               {"source", sources.mention(*row.main_site)},
               {"lines", row.lines}});
  if (row.timed != 0)
    json.update({{"min_ns", row.min},
                 {"median_ns", exports::or_null(row.if_in_detail(row.median))},
                 {"p99_ns", exports::or_null(row.if_in_detail(row.p99))},
                 {"max_ns", row.max}});
  if (row.is_estimate())
    json.update({{"range", format_range(row.total - row.below, row.high())}, {"high_ns", row.high()}});
  if (row.main_site->library_frame) json["library_source"] = text(row.main_site->library_line());
  if (row.bytes) json["bytes"] = *row.bytes;
  if (const auto bandwidth = row.bandwidth()) json["bytes_per_second"] = *bandwidth;
  if (row.forward_time().value_or(0) != 0) json["forward_ns"] = *row.forward_time();
  if (row.backward_time().value_or(0) != 0) json["backward_ns"] = row.backward;
  if (const auto rate = row.flops_per_second()) json["flops_per_second"] = *rate;
  if (!row.quantiles_are_exact) json["rough_quantiles"] = true;
  return json;
}

Json sum_as_json(std::span<const SummaryRow> rows) {
  Json json = totals_as_json(analysis::sum_of(rows));
  json["rows"] = rows.size();
  return json;
}

}  // namespace

std::vector<const analysis::Grouping*> useful_groupings(const model::Model& model) {
  const auto some_site = [&](auto&& matches) { return std::ranges::any_of(model.sites, matches); };
  const std::pair<std::string_view, bool> wanted[] = {
      {"name", true},
      {"line", true},
      {"module", !model.torch_modules.empty()},
      {"operator", some_site([](const model::Site& site) { return site.operators != nullptr; })},
      {"shapes", some_site([](const model::Site& site) { return site.shapes != nullptr; })},
      {"range", some_site([](const model::Site& site) { return site.kind == model::Kind::range; })},
      {model.processes.size() > 1 ? "rank" : "queue", model.processes.size() > 1 || model.queues.size() > 1}};
  std::vector<const analysis::Grouping*> chosen;
  for (const auto& [name, is_useful] : wanted) {
    for (const analysis::Grouping& grouping : analysis::groupings()) {
      if (is_useful && grouping.name == name) chosen.push_back(&grouping);
    }
  }
  return chosen;
}

Json table_as_json(const analysis::Grouping& grouping, const std::vector<SummaryRow>& rows, size_t bytes,
                   SourceLines& sources, Omissions& omissions) {
  BoundedList shown(bytes);
  for (const SummaryRow& row : rows) {
    Json json = row_as_json(row, sources);
    if (grouping.name == std::string_view("name")) json["short"] = text(row.brief_name);
    if (!row.class_name.empty()) json["class"] = text(row.class_name);
    if (!shown.add(std::move(json))) break;
  }
  Json table = {{"by", grouping.name}};
  if (shown.size() < rows.size()) {
    table["rest"] = sum_as_json(std::span(rows).subspan(shown.size()));
    omissions.push_back(fmt::format("The table by {} lists the largest {} of {}, and adds up the rest.",
                                    grouping.name, format_count(shown.size()), counted(rows.size(), "row")));
  }
  table["rows"] = shown.take();
  return table;
}

Json module_tree_as_json(const model::Model& model, const std::vector<SummaryRow>& rows, size_t bytes,
                         SourceLines& sources, Omissions& omissions) {
  const std::vector<analysis::ModuleNode> nodes = analysis::module_tree(model, rows);
  BoundedList shown(bytes);
  for (const analysis::ModuleNode& node : nodes) {
    Json json = {{"parent", node.parent}, {"name", text(node.name)}, {"class", text(node.class_name)},
                 {"calls", node.calls},   {"ns", node.total},        {"backward_ns", node.backward},
                 {"own_ns", node.own}};
    if (node.main_site) json["source"] = sources.mention(*node.main_site);
    if (shown.add(std::move(json))) continue;
    omissions.push_back(
        fmt::format("The tree of modules leaves out {}, none with more than {} of device time.",
                    counted(nodes.size() - shown.size(), "row"), format_duration(node.total)));
    break;
  }
  return shown.size() > 1 ? shown.take() : Json();
}

}  // namespace clprof::report
