#include "input/graphs/graph_match.hpp"

#include <algorithm>

#include "model/families.hpp"

namespace clprof::input {
namespace {

bool can_be(const GraphNode& node, const Replayed& command) {
  const auto& [kind, name] = command;
  if (node.kind == Kind::kernel) return kind == Kind::kernel && (!node.kernel || node.kernel == name);
  // The drivers carry out some of a graph's copies and fills with kernels of their own.
  if (kind == Kind::kernel) return name->starts_with("__amd_rocclr_") || name->starts_with("mem");
  return node.kind == Kind::fill ? kind == Kind::fill : is_copy(kind);
}

// The first node that each command can be, after that of the one before. Fewer if some command has none.
std::vector<const GraphNode*> align_greedily(auto node, auto nodes_end, auto command, auto commands_end) {
  std::vector<const GraphNode*> found;
  for (; command != commands_end; ++command) {
    node = std::find_if(node, nodes_end, [&](const GraphNode& each) { return can_be(each, *command); });
    if (node == nodes_end) break;
    found.push_back(&*node++);
  }
  return found;
}

bool is_product(Family family) {
  return family == Family::matmul || family == Family::convolution || family == Family::attention;
}

// CUDA's launches do not name their kernels, and any graph may have as many. So a third of the kernels must
// have their operator's family or its name, and none may be a product under an operator that makes none.
bool do_operators_agree(const Capture& capture, std::span<const Replayed> replay) {
  static const std::string kNoName;
  size_t kernels = 0, agreeing = 0;
  for (size_t at = 0; at < replay.size(); ++at) {
    const Frame* const frame = capture.nodes[at].stack;
    const auto& [kind, name] = replay[at];
    kernels += capture.nodes[at].kind == Kind::kernel;
    if (capture.nodes[at].kind != Kind::kernel || !frame || frame->kind != FrameKind::operation) continue;
    // Inductor's operators have the names of their kernels.
    if (frame->function->starts_with("triton_")) {
      if (!name->starts_with(*frame->function)) return false;
      ++agreeing;
      continue;
    }
    const Family wanted = family_of({.kind = kind, .name = &kNoName, .operators = frame->function}),
                 done = family_of({.kind = kind, .name = name});
    if (is_product(done) && wanted != Family::other && !is_product(wanted)) return false;
    const std::string_view bare = std::string_view(*frame->function).substr(frame->function->rfind(':') + 1);
    agreeing +=
        (wanted == done && done != Family::other) || (bare.size() > 3 && name->find(bare) != name->npos);
  }
  return kernels != 0 && 3 * agreeing >= kernels;
}

}  // namespace

std::vector<GraphNode> match_nodes(const Capture& capture, std::span<const Replayed> replay) {
  // A launch with an empty grid makes no node. With names to go by, one in a hundred may be such.
  constexpr size_t kNodesPerSpare = 100;
  const std::vector<GraphNode>& nodes = capture.nodes;
  if (capture.overlaps_another || nodes.size() < replay.size() ||
      nodes.size() - replay.size() > nodes.size() / kNodesPerSpare)
    return {};
  const std::vector<const GraphNode*> earliest =
      align_greedily(nodes.begin(), nodes.end(), replay.begin(), replay.end());
  if (earliest.size() != replay.size()) return {};
  const bool has_names = std::ranges::all_of(
      nodes, [](const GraphNode& each) { return each.kind != Kind::kernel || each.kernel; });
  if (!has_names &&
      (nodes.size() != replay.size() || capture.has_branches || !do_operators_agree(capture, replay)))
    return {};
  const std::vector<const GraphNode*> latest =
      align_greedily(nodes.rbegin(), nodes.rend(), replay.rbegin(), replay.rend());
  std::vector<GraphNode> matched(replay.size());
  for (size_t at = 0; at < replay.size(); ++at) {
    if (earliest[at] == latest[replay.size() - 1 - at]) matched[at] = *earliest[at];
  }
  return matched;
}

}  // namespace clprof::input
