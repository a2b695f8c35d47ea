#include "analysis/tree/memory_tree.hpp"

namespace clprof::analysis {

MemoryTrees measure_memory_trees(model::Trace& trace, MemoryQuestion question, const TreeOptions& options) {
  question.by = kByStack;
  MemoryTrees trees{measure_memory(trace, question)};
  for (const DeviceUseOfMemory& device : trees.answer.use.devices) {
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
  }
  return trees;
}

}  // namespace clprof::analysis
