#include "cuda/calls/graph_stacks.hpp"

#include <map>

#include "core/basics/per_process.hpp"

namespace clprof::shim::cuda {
namespace {

// A node's records can come after it is destroyed, so the oldest are forgotten instead. Ids rise with each
// graph.
constexpr size_t kMaxNodes = 1 << 18;
CLPROF_PER_PROCESS Lazy<Guarded<std::map<uint64_t, uint32_t>>> stacks;

uint64_t id_of(const Cupti& cupti, CUgraphNode node) {
  uint64_t id = 0;
  return node && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

}  // namespace

void note_node_stack(const Cupti& cupti, CUgraphNode node, uint32_t stack) {
  const uint64_t id = stack != 0 ? id_of(cupti, node) : 0;
  if (id == 0) return;
  auto& [mutex, all] = stacks.get();
  const std::lock_guard lock(mutex);
  if (all.size() == kMaxNodes) all.erase(all.begin());
  all[id] = stack;
}

void note_node_clone(const Cupti& cupti, CUgraphNode original, CUgraphNode clone) {
  note_node_stack(cupti, clone, node_stack(id_of(cupti, original)));
}

uint32_t node_stack(uint64_t node_id) {
  auto* const known = node_id != 0 ? stacks.existing() : nullptr;
  if (!known) return 0;
  const std::lock_guard lock(known->mutex);
  const auto found = known->value.find(node_id);
  return found != known->value.end() ? found->second : 0;
}

}  // namespace clprof::shim::cuda
