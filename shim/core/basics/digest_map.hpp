#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace clprof::shim {

// A map whose keys are already well mixed. A look-up touches one line of the cache, which the host's own work
// has emptied since the last. Key 0 is taken for key 1.
template <class Value>
class DigestMap {
 public:
  const Value* find(uint64_t digest) const {
    const Entry& entry = entries_[place_of(digest)];
    return entry.key != 0 ? &entry.value : nullptr;
  }

  // Programs loop, so this also fetches the entries that were searched after this one the last time.
  const Value* find_in_loop(uint64_t digest) {
    const auto place = static_cast<uint32_t>(place_of(digest));
    entries_[std::exchange(latest_, place)].successor = digest & (entries_.size() - 1);
    const Entry& entry = entries_[place];
    __builtin_prefetch(&entries_[entry.successor]);
    __builtin_prefetch(&entries_[(entry.successor + 3) & (entries_.size() - 1)]);
    return entry.key != 0 ? &entry.value : nullptr;
  }

  Value set(uint64_t digest, Value value) {
    if (size_ * 2 >= entries_.size()) {
      for (const Entry& old : std::exchange(entries_, std::vector<Entry>(entries_.size() * 2))) {
        if (old.key != 0) entries_[place_of(old.key)] = old;
      }
    }
    Entry& entry = entries_[place_of(digest)];
    size_ += entry.key == 0;
    entry = {key_for(digest), value};
    return value;
  }

  size_t size() const { return size_; }

 private:
  struct Entry {
    uint64_t key = 0;
    Value value{};
    uint32_t successor = 0;
  };

  static uint64_t key_for(uint64_t digest) { return digest + (digest == 0); }
  size_t place_of(uint64_t digest) const {
    const uint64_t key = key_for(digest), mask = entries_.size() - 1;
    size_t at = key & mask;
    while (entries_[at].key != 0 && entries_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(8);
  size_t size_ = 0;
  uint32_t latest_ = 0;
};

}  // namespace clprof::shim
