#include "analysis/summary/module_tree.hpp"

#include <algorithm>
#include <numeric>

namespace clprof::analysis {
namespace {

std::vector<ModuleNode> longest_first(const std::vector<ModuleNode>& nodes) {
  std::vector<size_t> order(nodes.size()), place(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  // A parent is made before its children and is at least as long, so it stays ahead of them.
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return nodes[i].total; });
  std::vector<ModuleNode> sorted;
  for (const size_t index : order) {
    place[index] = sorted.size();
    sorted.push_back(nodes[index]);
    sorted.back().parent = place[nodes[index].parent];
  }
  return sorted;
}

}  // namespace

std::vector<ModuleNode> module_tree(const model::Model& model, std::span<const SummaryRow> rows) {
  std::vector<ModuleNode> nodes(1);
  std::map<std::pair<size_t, std::string_view>, size_t> children;
  for (const SummaryRow& row : rows) {
    const auto add_to = [&](ModuleNode& node) {
      node.calls += row.calls;
      node.total = saturating_add(node.total, row.total);
      node.backward = saturating_add(node.backward, row.backward);
    };
    const model::TorchModule* const module = row.main_site->module;
    size_t at = 0;
    add_to(nodes[at]);
    for (const std::string_view level : module ? module->levels() : std::vector<std::string_view>{row.name}) {
      const auto [child, is_new] = children.try_emplace({at, level}, nodes.size());
      if (is_new) nodes.push_back({.parent = at, .name = std::string(level)});
      add_to(nodes[at = child->second]);
    }
    nodes[at].own = saturating_add(nodes[at].own, row.total);
    if (!nodes[at].main_site) nodes[at].main_site = row.main_site;
  }
  for (const model::TorchModule& module : model.torch_modules) {
    size_t at = 0;
    const bool is_there = std::ranges::all_of(module.levels(), [&](std::string_view level) {
      const auto child = children.find({at, level});
      return child != children.end() && (at = child->second) != 0;
    });
    if (is_there) nodes[at].class_name = *module.class_name;
  }
  return longest_first(nodes);
}

}  // namespace clprof::analysis
