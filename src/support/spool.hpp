#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace clprof {

// Bytes that are written once and read back in order, any number of times. Only the last block is in memory.
class ByteSpool {
 public:
  ByteSpool() = default;
  ByteSpool(const ByteSpool&) = delete;
  ByteSpool& operator=(const ByteSpool&) = delete;
  ~ByteSpool() { clear(); }

  // Room for a piece, which will not be split between blocks.
  char* append(size_t size) {
    if (last_.size() + size > kBlock) spill();
    last_.resize(last_.size() + size);
    return last_.data() + last_.size() - size;
  }
  void each_block(const std::function<void(std::string_view)>& visit) const;
  void clear();

 private:
  static constexpr size_t kBlock = 64 << 10;
  struct Shared;

  void spill();

  std::shared_ptr<Shared> shared_;
  std::vector<std::pair<uint64_t, size_t>> blocks_;  // offset and size
  std::vector<char> last_;
};

// The same for plain items of several types.
template <class... Items>
class Spool {
  static_assert((std::is_trivially_copyable_v<Items> && ...));

 public:
  template <class Item>
  void add(const Item& item) {
    char* const place = bytes_.append(1 + sizeof item);
    *place = tag_of<Item>();
    std::memcpy(place + 1, &item, sizeof item);
    ++size_;
  }
  uint64_t size() const { return size_; }

  void replay(auto&& visit) const {
    bytes_.each_block([&](std::string_view block) {
      const auto take = [&]<class Item>(Item item) {
        std::memcpy(&item, block.data() + 1, sizeof item);
        block.remove_prefix(1 + sizeof item);
        visit(item);
        return true;
      };
      while (!block.empty() && ((block.front() == tag_of<Items>() && take(Items())) || ...)) {
      }
    });
  }
  void clear() {
    bytes_.clear();
    size_ = 0;
  }

 private:
  template <class Item>
  static constexpr char tag_of() {
    static_assert((std::is_same_v<Item, Items> || ...));
    char tag = 0;
    static_cast<void>(((std::is_same_v<Item, Items> || (++tag, false)) || ...));
    return tag;
  }

  ByteSpool bytes_;
  uint64_t size_ = 0;
};

}  // namespace clprof
