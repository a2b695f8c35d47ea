#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "support/file.hpp"

namespace clprof {

// Sorts any number of plain items by `KeyOf`, stably, in bounded memory. Sorted runs go to a scratch file,
// each item as the bytes in which it differs from the one before, which shrinks timestamps severalfold.
template <class Item, class KeyOf>
class ExternalSorter {
  static_assert(std::is_trivially_copyable_v<Item> && sizeof(Item) % 8 == 0);

 public:
  explicit ExternalSorter(size_t memory = 32 << 20) : capacity_(std::max<size_t>(memory / sizeof(Item), 1)) {}

  void add(const Item& item) {
    if (items_.size() == capacity_) spill();
    items_.push_back(item);
    ++size_;
  }
  uint64_t size() const { return size_; }

  // Call once.
  void drain(auto&& visit) {
    if (runs_.empty()) return visit_sorted(visit);
    spill();
    items_ = {};
    using Head = std::pair<Key, size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    for (size_t i = 0; i < runs_.size(); ++i) {
      if (read_next(runs_[i])) heads.emplace(KeyOf()(runs_[i].item), i);
    }
    while (!heads.empty()) {
      const size_t index = heads.top().second;
      heads.pop();
      for (Run& run = runs_[index]; visit(std::as_const(run.item)), read_next(run);) {
        const Head head(KeyOf()(run.item), index);
        if (heads.empty() || head < heads.top()) continue;
        heads.push(head);
        break;
      }
    }
  }

 private:
  using Key = std::invoke_result_t<KeyOf, const Item&>;
  static constexpr size_t kWords = sizeof(Item) / 8;
  using Words = std::array<uint64_t, kWords>;
  static constexpr size_t kMaxEncoded = kWords * 9 + 8;
  static constexpr size_t kReadBlock = 32 << 10;

  struct Run {
    uint64_t offset = 0;
    uint64_t items = 0;
    Item item{};
    Words words{};
    std::vector<uint8_t> block{};
    size_t at = 0;
  };

  void visit_sorted(auto&& visit) {
    const auto by_key = [](const Item& a, const Item& b) { return KeyOf()(a) < KeyOf()(b); };
    if (std::is_sorted(items_.begin(), items_.end(), by_key)) {
      for (const Item& item : items_) visit(item);
      return;
    }
    std::vector<std::pair<Key, uint32_t>> order;
    order.reserve(items_.size());
    for (const Item& item : items_) order.emplace_back(KeyOf()(item), order.size());
    std::stable_sort(order.begin(), order.end());
    for (const auto& [key, index] : order) visit(std::as_const(items_[index]));
  }

  void spill() {
    if (!scratch_) scratch_.emplace(File::scratch());
    runs_.push_back({.offset = written_, .items = items_.size()});
    std::vector<char> block((1 << 20) + kMaxEncoded);
    char* out = block.data();
    const auto flush = [&] {
      scratch_->write({block.data(), out});
      written_ += out - block.data();
      out = block.data();
    };
    Words previous{};
    visit_sorted([&](const Item& item) {
      Words words;
      std::memcpy(words.data(), &item, sizeof item);
      for (size_t i = 0; i < kWords; ++i) {
        const uint64_t change = words[i] ^ previous[i];
        const auto size = static_cast<char>((std::bit_width(change) + 7) / 8);
        *out = size;
        std::memcpy(out + 1, &change, 8);
        out += 1 + size;
      }
      previous = words;
      if (out - block.data() >= 1 << 20) flush();
    });
    flush();
    items_.clear();
  }

  bool read_next(Run& run) {
    if (run.items == 0) return false;
    --run.items;
    if (run.at + kMaxEncoded > run.block.size()) {
      run.offset += run.at;
      run.at = 0;
      run.block.resize(kReadBlock);
      scratch_->read_at(run.block.data(), run.block.size(), run.offset);
    }
    const uint8_t* in = run.block.data() + run.at;
    for (uint64_t& word : run.words) {
      const unsigned size = *in;
      uint64_t change;
      std::memcpy(&change, in + 1, 8);
      word ^= size < 8 ? change & ((uint64_t{1} << 8 * size) - 1) : change;
      in += 1 + size;
    }
    run.at = in - run.block.data();
    std::memcpy(static_cast<void*>(&run.item), run.words.data(), sizeof(Item));
    return true;
  }

  size_t capacity_;
  uint64_t size_ = 0;
  std::vector<Item> items_;
  std::optional<File> scratch_;
  uint64_t written_ = 0;
  std::vector<Run> runs_;
};

}  // namespace clprof
