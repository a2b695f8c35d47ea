#pragma once

#include <cstdint>
#include <deque>
#include <vector>

namespace clprof::trace {

// A hash map for values that come and go by the million. It reuses its nodes, which never move, so that a
// steady run allocates nothing.
template <class Value>
class IdMap {
 public:
  Value* find(uint64_t id) {
    Node* const node = *link_to(id);
    return node ? &node->value : nullptr;
  }

  // The id must be new. The value is left as it was last used.
  Value& add(uint64_t id) {
    if (!spare_) grow();
    Node& node = *spare_;
    spare_ = node.next;
    node.id = id;
    link(node);
    return node.value;
  }

  // The id must be there.
  void erase(uint64_t id) {
    Node*& link = *link_to(id);
    Node& node = *link;
    link = node.next;
    node.next = spare_;
    spare_ = &node;
  }

  // Calls `visit(id, value)`, in no order.
  void each(auto&& visit) {
    for (Node* node : buckets_) {
      for (; node; node = node->next) visit(node->id, node->value);
    }
  }

 private:
  struct Node {
    uint64_t id = 0;
    Node* next = nullptr;
    Value value{};
  };
  static constexpr unsigned kFirstBits = 10;

  Node*& bucket(uint64_t id) { return buckets_[id * 0x9e3779b97f4a7c15 >> shift_]; }

  Node** link_to(uint64_t id) {
    Node** link = &bucket(id);
    while (*link && (*link)->id != id) link = &(*link)->next;
    return link;
  }

  void link(Node& node) {
    Node*& first = bucket(node.id);
    node.next = first;
    first = &node;
  }

  // Every node is in use.
  [[gnu::noinline]] void grow() {
    if (nodes_.size() * 4 > buckets_.size()) {
      buckets_.assign(buckets_.size() * 2, nullptr);
      --shift_;
      for (Node& node : nodes_) link(node);
    }
    spare_ = &nodes_.emplace_back();
  }

  std::deque<Node> nodes_;
  Node* spare_ = nullptr;
  std::vector<Node*> buckets_ = std::vector<Node*>(1 << kFirstBits);
  unsigned shift_ = 64 - kFirstBits;
};

}  // namespace clprof::trace
