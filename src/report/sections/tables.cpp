#include "report/sections/tables.hpp"

#include <fmt/core.h>

#include "analysis/summary/module_tree.hpp"
#include "model/families.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

using analysis::SummaryRow;

Json sum_as_json(std::span<const SummaryRow> rows) {
  const SummaryRow sum = analysis::sum_of(rows);
  return {{"calls", sum.calls},
          {"timed", sum.timed},
          {"total_ns", sum.total},
          {"percent", sum.percent},
          {"rows", rows.size()}};
}

}  // namespace

std::vector<const analysis::Grouping*> useful_groupings(const model::Model& model) {
  const auto some_site = [&](auto&& matches) { return std::ranges::any_of(model.sites, matches); };
  const std::pair<std::string_view, bool> wanted[] = {
      {"name", true},
      {"family", some_site([](const model::Site& site) {
         return site.kind == model::Kind::kernel && model::family_of(site) != model::Family::other;
       })},
      {"line", true},
      {"module", !model.torch_modules.empty()},
      {"layer", !model.torch_modules.empty()},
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
  const auto columns = results::summary_table(grouping, rows);
  BoundedList shown(bytes);
  for (const SummaryRow& row : rows) {
    Json json = page_row(columns, row);
    if (grouping.name == std::string_view("name"))
      json["family"] = to_string(model::family_of(*row.main_site));
    sources.mention(*row.main_site);
    if (!shown.add(std::move(json))) break;
  }
  Json table = {{"by", grouping.name}, {"columns", columns.page_columns()}};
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

Json call_tree_as_json(const analysis::TimeTree& tree, size_t bytes, Omissions& omissions) {
  if (std::ranges::none_of(tree.rows, &analysis::TreeRow::context)) return nullptr;
  const auto columns = results::time_tree_table(tree);
  BoundedList shown(bytes);
  for (const analysis::TreeRow& row : tree.rows) {
    if (!shown.add(page_row(columns, row))) break;
  }
  if (shown.size() < tree.rows.size())
    omissions.push_back(fmt::format("The call tree leaves out its last {}.",
                                    counted(tree.rows.size() - shown.size(), "row")));
  if (shown.size() < 2) return nullptr;
  return {{"rows", shown.take()},
          {"is_device_estimated", tree.is_device_estimated},
          {"is_host_estimated", tree.sample_period != 0}};
}

}  // namespace clprof::report
