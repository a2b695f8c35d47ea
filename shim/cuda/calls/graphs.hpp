// What only a graph's capture or instantiation can tell, kept for its replays.
#pragma once

#include <optional>

#include "cuda/libraries.hpp"
#include "log/records.hpp"

namespace clprof::shim::cuda {

// A replay's commands have only the replay's stack, and NCCL announces a transfer only when it is captured.
void note_node(const Cupti& cupti, CUgraphNode node, uint32_t stack,
               const std::optional<log::CollectiveRecord>& transfer);
// Instantiating a graph clones its nodes, and records name the clones.
void note_node_clone(const Cupti& cupti, CUgraphNode original, CUgraphNode clone);

struct NodeReplay {
  uint32_t stack = 0;
  std::optional<log::CollectiveRecord> transfer;
};
// Counts one more replay of the node. Empty if the node is not known.
NodeReplay replay_node(uint64_t node_id);

// CUPTI says nothing of a graph with no kernel, copy or memset, so its launches would seem unfinished.
void note_instance(CUgraphExec instance, CUgraph graph);
bool makes_no_commands(CUgraphExec instance);

}  // namespace clprof::shim::cuda
