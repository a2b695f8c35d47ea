#pragma once

#include <cstddef>
#include <deque>
#include <unordered_map>

namespace clprof::input {

// A map that forgets its oldest key when it is full.
template <class Key, class Value, class Hash = std::hash<Key>>
class Recent {
 public:
  explicit Recent(size_t most) : most_(most) {}

  void set(const Key& key, const Value& value) {
    if (!values_.insert_or_assign(key, value).second) return;
    order_.push_back(key);
    if (order_.size() <= most_) return;
    values_.erase(order_.front());
    order_.pop_front();
  }
  // Null if it has none.
  const Value* find(const Key& key) const {
    const auto found = values_.find(key);
    return found != values_.end() ? &found->second : nullptr;
  }

 private:
  size_t most_;
  std::unordered_map<Key, Value, Hash> values_;
  std::deque<Key> order_;
};

}  // namespace clprof::input
