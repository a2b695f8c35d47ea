// Pairs releases with allocations, for the tool's inputs and for a log that folds its oldest records.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "log/interpret/peaks.hpp"
#include "log/varint.hpp"

namespace clprof::log {

// Of the memory that a site allocates.
constexpr Level level_of(Kind kind, Memory memory) {
  if (kind != Kind::allocation) return Level::driver;
  return memory == Memory::tensor ? Level::tensors : memory == Memory::pinned ? Level::host : Level::driver;
}

// The allocations of one process that are alive. `Site` and `Device` are ids or pointers.
template <class Site, class Device>
class Allocations {
 public:
  struct Owner {
    Site site{};  // none, if only a total tells of the memory
    Device device{};
    Level level = Level::driver;
    uint64_t handle = 0;  // set by `allocate`
  };
  // PyTorch's own, for one device.
  struct Totals {
    Device device{};
    int64_t known = 0;   // in the tensors that are alive here
    int64_t unseen = 0;  // in other tensors
    int64_t reserved = 0;
  };
  using Emit = std::function<void(int64_t time, const Owner& owner, Held change)>;

  explicit Allocations(Emit emit) : emit_(std::move(emit)) {}

  // `context` is zero unless the memory ends with one. A handle that is given out again was freed, whether or
  // not that was seen.
  void allocate(int64_t time, uint64_t handle, const Owner& owner, uint64_t bytes, uint32_t context) {
    const Live live{{owner.site, owner.device, owner.level, handle}, possible(bytes), time, context};
    const auto [entry, is_new] = table(owner.level == Level::tensors).try_emplace(handle, live);
    if (!is_new && entry->second.since > time) return;
    if (!is_new) change(time, std::exchange(entry.value(), live), -1);
    change(time, live, 1);
  }

  // Does nothing unless it was allocated by that time.
  void release(int64_t time, uint64_t handle, bool is_tensor) {
    const auto found = table(is_tensor).find(handle);
    if (found == table(is_tensor).end() || found->second.since > time) return;
    change(time, found->second, -1);
    table(is_tensor).erase(handle);
  }

  void end_context(int64_t time, uint32_t context) {
    std::vector<uint64_t> handles;
    for (const auto& [handle, live] : of_driver_) {
      if (live.context == context && context != 0) handles.push_back(handle);
    }
    for (const uint64_t handle : handles) release(time, handle, false);
  }

  // What the known tensors leave of this total has no site.
  void set_allocated(int64_t time, Device device, uint64_t bytes) {
    Totals& totals = totals_of(device);
    set(time, {{}, device, Level::tensors}, totals.unseen,
        possible(bytes) - std::clamp<int64_t>(totals.known, 0, possible(bytes)));
  }

  void set_reserved(int64_t time, Device device, uint64_t bytes) {
    set(time, {{}, device, Level::reserved}, totals_of(device).reserved, possible(bytes));
  }

  // After a time in which releases went unseen, the tensors keep their total and lose their sites.
  void forget_tensors(int64_t time) {
    const std::vector<Totals> before = totals_;
    release_all(time, tensors_);
    for (const Totals& totals : before)
      set_allocated(time, totals.device, saturating_add(totals.known, totals.unseen));
  }

  void release_all(int64_t time) {
    for (Table* each : {&tensors_, &of_driver_}) release_all(time, *each);
    for (const Totals& totals : totals_) {
      set_allocated(time, totals.device, 0);
      set_reserved(time, totals.device, 0);
    }
  }

  // Calls `visit(handle, owner, bytes)`.
  void each_alive(auto&& visit) const {
    for (const Table* each : {&of_driver_, &tensors_}) {
      for (const auto& [handle, live] : *each) visit(handle, live.owner, live.bytes);
    }
  }
  const std::vector<Totals>& totals() const { return totals_; }

 private:
  struct Live {
    Owner owner;
    int64_t bytes = 0;
    int64_t since = 0;
    uint32_t context = 0;
  };
  using Table = tsl::robin_map<uint64_t, Live, MixedHash>;

  // 281 TB. Only damage gives more.
  static int64_t possible(uint64_t bytes) { return static_cast<int64_t>(std::min(bytes, uint64_t{1} << 48)); }

  Table& table(bool of_tensors) { return of_tensors ? tensors_ : of_driver_; }

  Totals& totals_of(Device device) {
    const auto found = std::ranges::find(totals_, device, &Totals::device);
    return found != totals_.end() ? *found : totals_.emplace_back(Totals{device});
  }

  void change(int64_t time, const Live& live, int64_t count) {
    if (live.owner.level == Level::tensors) {
      int64_t& known = totals_of(live.owner.device).known;
      known = saturating_add(known, count * live.bytes);
    }
    emit_(time, live.owner, {count * live.bytes, count});
  }

  void set(int64_t time, const Owner& owner, int64_t& total, int64_t bytes) {
    if (const int64_t before = std::exchange(total, bytes); before != bytes)
      emit_(time, owner, {bytes - before});
  }

  void release_all(int64_t time, Table& from) {
    for (const auto& [handle, live] : std::exchange(from, Table())) change(time, live, -1);
  }

  Emit emit_;
  Table of_driver_, tensors_;  // a tensor may have the address of the block that it lies in
  std::vector<Totals> totals_;
};

}  // namespace clprof::log
