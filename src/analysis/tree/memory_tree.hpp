// The call tree of the memory that was held at one moment.
#pragma once

#include "analysis/memory/memory_use.hpp"
#include "analysis/tree/time_tree.hpp"

namespace clprof::analysis {

struct MemoryTrees {
  MemoryAnswer answer;
  std::unique_ptr<ContextTree> contexts = std::make_unique<ContextTree>();
  // For each of the answer's devices. The amounts are bytes, and the number of allocations.
  std::vector<std::vector<TreeRow>> of_devices;
};

// As `measure_memory`.
MemoryTrees measure_memory_trees(model::Trace& trace, MemoryQuestion question, const TreeOptions& options);

}  // namespace clprof::analysis
