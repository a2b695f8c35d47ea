// A replay's commands have only the replay's stack. The one that says more is that of each node's capture.
#pragma once

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

void note_node_stack(const Cupti& cupti, CUgraphNode node, uint32_t stack);
// Instantiating a graph clones its nodes, and records name the clones.
void note_node_clone(const Cupti& cupti, CUgraphNode original, CUgraphNode clone);
// Zero if it is not known.
uint32_t node_stack(uint64_t node_id);

}  // namespace clprof::shim::cuda
