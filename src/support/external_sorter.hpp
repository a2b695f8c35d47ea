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

// An external merge sort: it sorts any number of plain items by `KeyOf`, stably, in bounded memory. Sorted
// runs go to a scratch file, each item as the bytes in which it differs from the one before, which shrinks
// timestamps severalfold.
template <class Item, class KeyOf>
class ExternalSorter {
  static_assert(std::is_trivially_copyable_v<Item> && sizeof(Item) % 8 == 0 && sizeof(Item) <= 256);

  using Key = std::invoke_result_t<KeyOf, const Item&>;
  using Ranked = std::pair<Key, size_t>;  // with the index of an item, or of a run

  struct Run {
    uint64_t offset = 0;
    uint64_t items = 0;
    Item item{};
    std::vector<uint8_t> block{};
    size_t at = 0;
  };

 public:
  // Merges the runs. The sorter must stay where it is while a cursor is in use.
  class Cursor {
   public:
    explicit Cursor(const ExternalSorter& sorter) : sorter_(&sorter), runs_(sorter.runs_) {
      if (runs_.empty()) {
        advance();
        return;
      }
      for (size_t run = 0; run < runs_.size(); ++run) {
        if (sorter.read_next(runs_[run])) others_.emplace(sorter.key_of_(runs_[run].item), run);
      }
      take_least();
    }
    Cursor(Cursor&&) noexcept = default;

    // Null after the last. It lasts until the next `advance`.
    const Item* item() const { return item_; }

    void advance() {
      if (runs_.empty()) {
        const auto& order = sorter_->order_;
        item_ = at_ < order.size() ? &sorter_->items_[order[at_++].second] : nullptr;
        return;
      }
      if (!sorter_->read_next(runs_[at_])) return take_least();
      // Items mostly come nearly in order, so the same run has the next one and the heap stays as it is.
      if (const Ranked next(sorter_->key_of_(*item_), at_); !others_.empty() && others_.top() < next) {
        others_.push(next);
        take_least();
      }
    }

   private:
    void take_least() {
      item_ = nullptr;
      if (others_.empty()) return;
      at_ = others_.top().second;
      others_.pop();
      item_ = &runs_[at_].item;
    }

    const ExternalSorter* sorter_;
    std::vector<Run> runs_;
    std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> others_;
    size_t at_ = 0;  // the current run, or with no runs the place in memory
    const Item* item_ = nullptr;
  };

  explicit ExternalSorter(size_t memory = 32 << 20, KeyOf key_of = {})
      : key_of_(key_of), capacity_(std::max<size_t>(memory / sizeof(Item), 1)) {}

  void add(const Item& item) {
    if (items_.size() == items_.capacity()) make_room();
    items_.push_back(item);
    ++size_;
  }
  uint64_t size() const { return size_; }

  // Hands over the first items early, if that is cheap. No item to come may have a key below `limit`.
  void drain_below(const auto& limit, auto&& visit) {
    if (!runs_.empty() || items_.size() <= 2 * held_back_) return;
    std::vector<Item> held;
    visit_sorted([&](const Item& item) {
      held.empty() && key_of_(item) < limit ? visit(item) : held.push_back(item);
    });
    items_.assign(held.begin(), held.end());
    size_ = held_back_ = items_.size();
  }

  // Starts at the first item. The items can be read any number of times, but none may be added after that.
  Cursor read() {
    if (!std::exchange(is_sorted_, true)) finish_sorting();
    return Cursor(*this);
  }

  // Hands over the next items in order, for as long as their keys are wanted.
  void drain_while(auto&& is_wanted, auto&& visit) {
    if (!draining_) draining_.emplace(read());
    for (Cursor& cursor = *draining_; cursor.item() && is_wanted(key_of_(*cursor.item())); cursor.advance())
      visit(*cursor.item());
  }

  void drain(auto&& visit) {
    drain_while([](const Key&) { return true; }, visit);
  }

 private:
  static constexpr size_t kWords = sizeof(Item) / 8;
  using Words = std::array<uint64_t, kWords>;
  static constexpr size_t kMaxEncoded = kWords * 8 + 16;
  static constexpr size_t kReadBlock = 32 << 10;

  // An item begins with two bits for each word, which say how many of its bytes have changed.
  static constexpr size_t kCodeBytes = (kWords + 3) / 4;
  static constexpr std::array<uint8_t, 4> kSizes{0, 2, 4, 8};
  static constexpr std::array<uint64_t, 4> kLowBytes{0, 0xffff, 0xffffffff, UINT64_MAX};

  // Memory that is reserved costs nothing until it is used.
  [[gnu::noinline]] void make_room() { items_.empty() ? items_.reserve(capacity_) : spill(); }

  // Items are large, so their keys are sorted instead. Most come nearly in order, for which an insertion sort
  // is the quickest. It is given up once it has made too many moves.
  std::vector<Ranked> sorted_keys() const {
    std::vector<Ranked> order;
    order.reserve(items_.size());
    size_t moves_left = 8 * items_.size();
    for (const Item& item : items_) {
      const Ranked next(key_of_(item), order.size());
      Ranked* place = &order.emplace_back(next);
      for (; moves_left != 0 && place != order.data() && next.first < place[-1].first; --place, --moves_left)
        *place = place[-1];
      *place = next;
    }
    if (moves_left == 0)
      std::stable_sort(order.begin(), order.end(),
                       [](const Ranked& a, const Ranked& b) { return a.first < b.first; });
    return order;
  }

  void visit_sorted(auto&& visit) const {
    for (const auto& [key, index] : sorted_keys()) visit(items_[index]);
  }

  void finish_sorting() {
    if (runs_.empty()) return void(order_ = sorted_keys());
    spill();
    items_ = std::vector<Item>();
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
    Words previous;
    std::memcpy(previous.data(), &runs_.back().item, sizeof previous);
    visit_sorted([&](const Item& item) {
      char* at = out + kCodeBytes;
      uint64_t codes = 0;
#pragma GCC unroll 32
      for (size_t i = 0; i < kWords; ++i) {
        uint64_t word;
        std::memcpy(&word, reinterpret_cast<const char*>(&item) + 8 * i, 8);
        const uint64_t change = word ^ std::exchange(previous[i], word);
        const uint64_t code = (change != 0) + (change >> 16 != 0) + (change >> 32 != 0);
        codes |= code << 2 * i;
        std::memcpy(at, &change, 8);
        at += kSizes[code];
      }
      std::memcpy(out, &codes, kCodeBytes);
      out = at;
      if (out - block.data() >= 1 << 20) flush();
    });
    flush();
    items_.clear();
  }

  bool read_next(Run& run) const {
    if (run.items == 0) return false;
    --run.items;
    if (run.at + kMaxEncoded > run.block.size()) {
      run.offset += run.at;
      run.at = 0;
      run.block.resize(kReadBlock);
      scratch_->read_at(run.block.data(), run.block.size(), run.offset);
    }
    uint64_t codes = 0;
    std::memcpy(&codes, run.block.data() + run.at, kCodeBytes);
    const uint8_t* in = run.block.data() + run.at + kCodeBytes;
#pragma GCC unroll 32
    for (size_t i = 0; i < kWords; ++i) {
      char* const place = reinterpret_cast<char*>(&run.item) + 8 * i;
      uint64_t word, change;
      std::memcpy(&word, place, 8);
      std::memcpy(&change, in, 8);
      const size_t code = codes >> 2 * i & 3;
      word ^= change & kLowBytes[code];
      in += kSizes[code];
      std::memcpy(place, &word, 8);
    }
    run.at = in - run.block.data();
    return true;
  }

  KeyOf key_of_;
  size_t capacity_;
  uint64_t size_ = 0;
  std::vector<Item> items_;
  size_t held_back_ = 0;
  std::optional<File> scratch_;
  uint64_t written_ = 0;
  std::vector<Run> runs_;

  bool is_sorted_ = false;
  std::vector<Ranked> order_;  // if nothing was spilled
  std::optional<Cursor> draining_;
};

}  // namespace clprof
