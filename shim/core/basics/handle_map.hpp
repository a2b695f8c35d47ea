#pragma once

#include <memory>

#include "core/basics/hashing.hpp"

namespace clprof::shim {

// One for all maps, since those outlive a fork and their lock must not.
extern constinit std::mutex adding_handles;

// Our state for a driver's handles. Look-ups take no lock, which holds because nothing is ever removed: when
// the driver reuses a handle, its entry is reused too. So the size follows the driver's own address range.
template <class T>
class HandleMap {
 public:
  T* find(const void* handle) const {
    const Table* const table = table_.load(std::memory_order_acquire);
    Node* const node = table ? table->slot_of(handle).second : nullptr;
    return node ? &node->value : nullptr;
  }

  T& find_or_add(const void* handle) {
    if (T* const value = find(handle)) return *value;
    const std::lock_guard lock(adding_handles);
    if (T* const value = find(handle)) return *value;
    const Table* table = table_;
    if (!table || ++size_ * 2 > table->mask) table = grow(table);
    auto* const node = new Node{handle, newest_};
    newest_ = node;
    table->slot_of(handle).first->store(node, std::memory_order_release);
    return node->value;
  }

  void for_each(auto&& visit) const {
    for (Node* node = newest_; node; node = node->older) visit(node->value);
  }

 private:
  struct Node {
    const void* handle;
    Node* older;
    T value{};
  };
  struct Table {
    size_t mask;
    std::unique_ptr<std::atomic<Node*>[]> slots;
    const Table* outgrown;  // kept, since a reader may still be in it

    std::pair<std::atomic<Node*>*, Node*> slot_of(const void* handle) const {
      for (size_t at = reinterpret_cast<uintptr_t>(handle) * kHashMultiplier >> 32;; ++at) {
        std::atomic<Node*>& slot = slots[at & mask];
        Node* const node = slot.load(std::memory_order_acquire);
        if (!node || node->handle == handle) return {&slot, node};
      }
    }
  };

  const Table* grow(const Table* old) {
    const size_t capacity = old ? (old->mask + 1) * 2 : 64;
    const auto* const table = new Table{capacity - 1, std::make_unique<std::atomic<Node*>[]>(capacity), old};
    for (Node* node = newest_; node; node = node->older) *table->slot_of(node->handle).first = node;
    table_.store(table, std::memory_order_release);
    return table;
  }

  std::atomic<const Table*> table_ = nullptr;
  std::atomic<Node*> newest_ = nullptr;
  size_t size_ = 0;
};

}  // namespace clprof::shim
