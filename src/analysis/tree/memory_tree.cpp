#include "analysis/tree/memory_tree.hpp"

#include "analysis/memory/words.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

// All but the tree speaks of lines.
void merge_by_line(std::vector<MemoryRow>& rows, const model::Model& model) {
  const Grouping& lines = *std::ranges::find(groupings(), std::string_view("line"), &Grouping::name);
  std::map<std::string, MemoryRow> by_line;
  for (const MemoryRow& row : std::exchange(rows, {})) {
    const std::string name = row.site ? lines.key(model, {.site = row.site}) : row.name;
    Held& held = by_line.try_emplace(name, MemoryRow{name, row.site}).first->second.held;
    held = {saturating_add(held.bytes, row.held.bytes), held.count + row.held.count};
  }
  for (const auto& [name, row] : by_line) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), [](const MemoryRow& row) { return row.held.bytes; });
}

}  // namespace

MemoryTrees measure_memory_trees(model::Trace& trace, MemoryQuestion question, const TreeOptions& options) {
  question.by = kByStack;
  MemoryTrees trees{measure_memory(trace, question)};
  MemoryUse& use = trees.answer.use;
  for (DeviceUseOfMemory& device : use.devices) {
    CallTree tree(*trees.contexts, {});
    for (const MemoryRow& row : device.own.rows) {
      const model::Site* const site = row.site;
      tree.add(site ? site->stack : nullptr, site ? *site->process : trace.model().processes.front(),
               {row.held.bytes, site ? row.held.count : 0}, TreeRow::Kind::state,
               !site         ? row.name
               : site->stack ? ""
                             : "(no stack)");
    }
    trees.of_devices.push_back(tree.rows({tree.total()[0]}, options.least_share, options.most_rows));
    for (MemoryPool* pool : {&device.own, &device.host, &device.reserved})
      merge_by_line(pool->rows, trace.model());
  }
  use.by = kMemoryKeys.front();
  use.headline = headline_of(use);
  return trees;
}

}  // namespace clprof::analysis
