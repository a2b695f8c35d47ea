#include "cuda/calls/graphs.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "core/basics/per_process.hpp"

namespace clprof::shim::cuda {
namespace {

struct Node {
  uint32_t stack = 0;
  std::shared_ptr<log::CollectiveRecord> transfer;  // its clones count their replays together
};

// A node's records can come after it is destroyed, so the oldest are forgotten instead. Ids rise with each
// graph.
constexpr size_t kMaxNodes = 1 << 18;
CLPROF_PER_PROCESS Lazy<Guarded<std::map<uint64_t, Node>>> nodes;
CLPROF_PER_PROCESS Lazy<Guarded<std::set<CUgraphExec>>> without_commands;

uint64_t id_of(const Cupti& cupti, CUgraphNode node) {
  uint64_t id = 0;
  return node && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

void keep(std::map<uint64_t, Node>& all, uint64_t id, Node node) {
  if (id == 0) return;
  if (all.size() == kMaxNodes) all.erase(all.begin());
  all[id] = std::move(node);
}

// Child graphs, conditions and kinds that are newer than this code may all hold commands.
bool may_make_commands(CUgraphNode node) {
  CUgraphNodeType type{};
  return driver().cuGraphNodeGetType(node, &type) != CUDA_SUCCESS ||
         (type != CU_GRAPH_NODE_TYPE_HOST &&
          (type < CU_GRAPH_NODE_TYPE_EMPTY || type > CU_GRAPH_NODE_TYPE_BATCH_MEM_OP));
}

bool may_make_commands(CUgraph graph) {
  const OwnCalls own;
  size_t count = 0;
  if (driver().cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS) return true;
  std::vector<CUgraphNode> all(count);
  if (count != 0 && driver().cuGraphGetNodes(graph, all.data(), &count) != CUDA_SUCCESS) return true;
  return std::ranges::any_of(all, [](CUgraphNode node) { return may_make_commands(node); });
}

}  // namespace

void note_node(const Cupti& cupti, CUgraphNode node, uint32_t stack,
               const std::optional<log::CollectiveRecord>& transfer) {
  if (stack == 0 && !transfer) return;
  const uint64_t id = id_of(cupti, node);
  auto& [mutex, all] = nodes.get();
  const std::lock_guard lock(mutex);
  keep(all, id, {stack, transfer ? std::make_shared<log::CollectiveRecord>(*transfer) : nullptr});
}

void note_node_clone(const Cupti& cupti, CUgraphNode original, CUgraphNode clone) {
  const uint64_t original_id = id_of(cupti, original), clone_id = id_of(cupti, clone);
  auto& [mutex, all] = nodes.get();
  const std::lock_guard lock(mutex);
  if (const auto found = all.find(original_id); found != all.end()) keep(all, clone_id, found->second);
}

NodeReplay replay_node(uint64_t node_id) {
  auto* const known = node_id != 0 ? nodes.existing() : nullptr;
  if (!known) return {};
  const std::lock_guard lock(known->mutex);
  const auto found = known->value.find(node_id);
  if (found == known->value.end()) return {};
  const auto& [stack, transfer] = found->second;
  if (!transfer) return {stack};
  ++transfer->replay;
  return {stack, *transfer};
}

void note_instance(CUgraphExec instance, CUgraph graph) {
  const bool has_work = may_make_commands(graph);
  if (has_work && !without_commands.existing()) return;
  auto& [mutex, all] = without_commands.get();
  const std::lock_guard lock(mutex);
  has_work ? void(all.erase(instance)) : void(all.insert(instance));  // handles are reused
}

bool makes_no_commands(CUgraphExec instance) {
  auto* const known = without_commands.existing();
  if (!known) return false;
  const std::lock_guard lock(known->mutex);
  return known->value.contains(instance);
}

}  // namespace clprof::shim::cuda
