#include "report/sections/flame.hpp"

#include <fmt/core.h>

#include <numeric>

#include "model/families.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"

namespace clprof::report {
namespace {

using model::Frame;

struct Node {
  size_t parent = 0;
  const Frame* frame = nullptr;
  const model::Site* command = nullptr;  // in place of a frame
  uint64_t calls = 0;
  uint64_t nanoseconds = 0;
  uint64_t idle_nanoseconds = 0;
  bool is_own = false;
};

class Tree {
 public:
  size_t child(size_t parent, const Frame& frame) {
    return child({parent, frame.function, frame.line == 0 ? nullptr : frame.file, frame.line},
                 {.parent = parent, .frame = &frame});
  }
  size_t child(size_t parent, const model::Site& command) {
    return child({parent, nullptr, command.name, 0}, {.parent = parent, .command = &command});
  }

  std::deque<Node> nodes{1};

 private:
  // The model holds each text once, so addresses tell texts apart.
  using Key = std::tuple<size_t, const std::string*, const std::string*, uint32_t>;

  size_t child(const Key& key, const Node& node) {
    const auto [entry, is_new] = children_.try_emplace(key, nodes.size());
    if (is_new) nodes.push_back(node);
    return entry->second;
  }

  std::map<Key, size_t> children_;
};

// The user's line, and its callers in the program's own files.
bool is_users(const Frame& frame, const model::Site& site) {
  const Frame* const own = site.users_frame;
  if (!own || frame.depth > own->depth || frame.kind != own->kind) return false;
  if (frame.kind == model::FrameKind::native)
    return frame.binary == own->binary && (frame.line != 0) == (own->line != 0);
  symbols::Owners owners(*site.process);
  return owners.of(frame) == symbols::Owner::program || owners.package_of(frame) == owners.package_of(*own);
}

std::string_view role_of(const Frame& frame, bool is_own) {
  if (frame.kind == model::FrameKind::operation) return "operator";
  if (frame.kind == model::FrameKind::torch_module) return "module";
  if (frame.kind == model::FrameKind::backward) return "backward";
  return is_own ? "program" : "library";
}

Json node_as_json(const Node& node, size_t parent) {
  Json json = {{"parent", parent}, {"calls", node.calls}, {"ns", node.nanoseconds}};
  if (node.idle_nanoseconds != 0) json["idle_ns"] = node.idle_nanoseconds;
  if (node.command) {
    json["name"] = text(node.command->brief_name());
    json["kind"] = model::to_string(node.command->kind);
    json["family"] = to_string(model::family_of(*node.command));
  } else if (node.frame) {
    json["name"] = node.frame->module ? text(*node.frame->function) : short_name(*node.frame->function);
    json["role"] = role_of(*node.frame, node.is_own);
    json["source"] = text(node.frame->source());
  }
  return json;
}

}  // namespace

Omissions Flame::finish() {
  Tree tree;
  each_path([&](const Total& total, const auto& frames) {
    const auto count = [&](size_t index) {
      tree.nodes[index].calls += total.calls;
      tree.nodes[index].idle_nanoseconds += total.idle_nanoseconds;
      uint64_t& sum = tree.nodes[index].nanoseconds;
      if (__builtin_add_overflow(sum, total.nanoseconds, &sum)) sum = UINT64_MAX;
      return index;
    };
    if (total.stack && frames.empty()) return;
    size_t at = count(0);
    for (const Frame* frame : frames) {
      at = count(tree.child(at, *frame));
      tree.nodes[at].is_own |= total.stack ? std::ranges::count(total.stack->own_frames, frame) != 0
                                           : is_users(*frame, *total.site);
    }
    if (total.site) count(tree.child(at, *total.site));
  });

  // A parent is made before its children and is at least as wide, so it stays ahead of them.
  std::vector<size_t> widest_first(tree.nodes.size()), place(tree.nodes.size());
  std::iota(widest_first.begin(), widest_first.end(), 0);
  std::ranges::stable_sort(widest_first, std::greater(), [&](size_t i) { return tree.nodes[i].nanoseconds; });
  BoundedList shown(bytes_);
  Omissions omissions;
  for (const size_t index : widest_first) {
    const Node& node = tree.nodes[index];
    place[index] = shown.size();
    if (shown.add(node_as_json(node, place[node.parent]))) continue;
    omissions.push_back(fmt::format("The flame graph leaves out {}, none with more than {} of {} time.",
                                    counted(tree.nodes.size() - shown.size(), "frame"),
                                    format_duration(node.nanoseconds), shows_host() ? "host" : "device"));
    break;
  }
  nodes_ = shown.take();
  return omissions;
}

}  // namespace clprof::report
