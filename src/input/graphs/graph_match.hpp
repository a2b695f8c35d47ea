// Whether a replay of a graph is of a capture, and which captured call each of its commands comes from.
#pragma once

#include <span>

#include "input/imported/assembly.hpp"

namespace clprof::input {

// A captured call.
struct GraphNode {
  Kind kind = Kind::kernel;             // or `fill`, or `copy_d2d` for any copy
  const std::string* kernel = nullptr;  // demangled; null unless the call names it, as ROCm's do
  const Frame* stack = nullptr;
  const CollectiveFacts* collective = nullptr;
  uint64_t flops = 0;

  bool operator==(const GraphNode&) const = default;
};

struct Capture {
  std::vector<GraphNode> nodes;
  bool overlaps_another = false;
  bool has_branches = false;  // so its nodes may run in another order

  bool operator==(const Capture&) const = default;
};

// A command's kind, and its demangled name.
using Replayed = std::pair<Kind, const std::string*>;

// One for each command, or none if the evidence does not show that the replay is of this capture. A command
// that could be either of two nodes gets an empty one.
std::vector<GraphNode> match_nodes(const Capture& capture, std::span<const Replayed> replay);

}  // namespace clprof::input
