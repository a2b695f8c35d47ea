#include "input/graphs/captured_graphs.hpp"

#include <algorithm>
#include <utility>

namespace clprof::input {
namespace {

// Past these, a capture that is not kept might be the right one, so no replay is described.
constexpr size_t kMostNodes = 1 << 21, kMostOfOneSize = 4096;

// The outermost first.
std::vector<const Frame*> frames_of(const Frame* stack) {
  std::vector<const Frame*> frames;
  for (; stack; stack = stack->caller) frames.push_back(stack);
  std::ranges::reverse(frames);
  return frames;
}

bool is_same_place(const Frame* one, const Frame* other) {
  const auto place = [](const Frame* of) { return std::tie(of->kind, of->function, of->file, of->line); };
  return place(one) == place(other);
}

}  // namespace

void CapturedGraphs::add(const GraphNode& node) {
  if (!open_) return;
  is_full_ |= nodes_ + open_->nodes.size() >= kMostNodes;
  if (open_->nodes.size() < kMostNodes) open_->nodes.push_back(node);
}

void CapturedGraphs::join_streams() {
  if (open_) open_->has_branches = true;
}

void CapturedGraphs::end() {
  std::optional<Capture> capture = std::exchange(open_, std::nullopt);
  if (!capture || capture->nodes.empty()) return;
  keep_collectives(*capture);
  std::vector<Capture>& alike = by_size_[capture->nodes.size()];
  is_full_ |= alike.size() == kMostOfOneSize;
  if (is_full_ || std::ranges::count(alike, *capture) != 0) return;
  nodes_ += capture->nodes.size();
  alike.push_back(std::move(*capture));
  described_.clear();
}

void CapturedGraphs::keep_collectives(const Capture& capture) {
  Collectives all;
  size_t kernels = 0;
  for (const GraphNode& node : capture.nodes) {
    if (node.kind != Kind::kernel) continue;
    ++kernels;
    if (node.collective) all.push_back(node.collective);
  }
  if (all.empty()) return;
  Collectives& known = collectives_.try_emplace({kernels, all.size()}, all).first->second;
  // Only the collectives of one group are sure to run in the order of their capture.
  const bool is_in_order = std::ranges::all_of(all, [&](const CollectiveFacts* each) {
    return each->group == all.front()->group && each->members == all.front()->members;
  });
  const bool is_same = std::ranges::equal(known, all, [](auto* one, auto* other) { return *one == *other; });
  if (!is_same || !is_in_order || capture.overlaps_another) known.clear();
}

std::span<const CollectiveFacts* const> CapturedGraphs::find_collectives(size_t kernels,
                                                                         size_t collectives) const {
  const auto found = collectives_.find({kernels, collectives});
  if (found == collectives_.end()) return {};
  return found->second;
}

const CapturedGraphs::Description& CapturedGraphs::describe(std::span<const Replayed> replay) {
  if (is_full_ || described_nodes_ > kMostNodes) described_.clear(), described_nodes_ = 0;
  const auto [entry, is_new] = described_.try_emplace({replay.begin(), replay.end()});
  Description& all = entry->second;
  if (!is_new || is_full_) return all;
  described_nodes_ += replay.size();
  // A capture with launches to spare counts only if no smaller one fits.
  for (auto alike = by_size_.lower_bound(replay.size()); alike != by_size_.end() && all.nodes.empty();
       ++alike) {
    for (const Capture& capture : alike->second) {
      const std::vector<GraphNode> nodes = match_nodes(capture, replay);
      if (all.nodes.empty()) all.nodes = nodes;
      for (size_t at = 0; at < nodes.size(); ++at) {
        GraphNode& node = all.nodes[at];
        if (node.flops != nodes[at].flops) node.flops = 0;
        all.is_partial |= node.stack != nodes[at].stack;
        node.stack = in_common(node.stack, nodes[at].stack);
      }
    }
  }
  return all;
}

// The frames with which both begin, and those with which both end. Graphs of several layers differ in
// between, and those of several batch sizes in their shapes.
const Frame* CapturedGraphs::in_common(const Frame* one, const Frame* other) {
  if (one == other) return one;
  const std::vector<const Frame*> own = frames_of(one), others = frames_of(other);
  const auto [own_first, others_first] = std::ranges::mismatch(own, others, is_same_place);
  const auto [own_last, others_last] =
      std::mismatch(own.rbegin(), std::reverse_iterator(own_first), others.rbegin(),
                    std::reverse_iterator(others_first), is_same_place);
  const Frame* common = nullptr;
  const auto keep = [&](auto from, auto until, auto twin) {
    for (; from != until; ++from, ++twin) {
      Frame frame = **from;
      frame.caller = common;
      if (frame.shapes != (*twin)->shapes) frame.shapes = nullptr;
      common = assembly_.frame(frame);
    }
  };
  keep(own.begin(), own_first, others.begin());
  keep(own_last.base(), own.end(), others_last.base());
  return common;
}

}  // namespace clprof::input
