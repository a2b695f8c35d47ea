#include "log/write/folded_memory.hpp"

#include <algorithm>
#include <utility>

namespace clprof::log {

FoldedMemory::Holder& FoldedMemory::holder_for(Owner owner) {
  return devices_[owner.device].holders.try_emplace({owner.site, owner.level}, Holder{owner}).first->second;
}

void FoldedMemory::change(uint64_t time, Holder& holder, Amount by) {
  auto& levels = devices_[holder.owner.device].levels;
  holder.now = {holder.now.bytes + by.bytes, holder.now.count + by.count};
  for (size_t level = 0; level < kLevels; ++level) {
    if (!std::exchange(holder.has_changed[level], true)) levels[level].changed.push_back(&holder);
  }
  const auto level = static_cast<size_t>(holder.owner.level);
  Total& total = levels[level];
  if ((total.now += by.bytes) <= total.peak) return;
  total.peak = total.now;
  total.peak_time = time;
  for (Holder* each : total.changed) {
    each->at_peak_of[level] = each->now;
    each->has_changed[level] = false;
  }
  total.changed.clear();
}

void FoldedMemory::allocate(uint64_t time, uint64_t handle, uint64_t bytes, Owner owner) {
  const bool is_tensor = owner.level == Level::tensors;
  release(time, handle, is_tensor);
  const Live live{&holder_for(owner), static_cast<int64_t>(std::min(bytes, uint64_t{1} << 48))};
  (is_tensor ? tensors_ : of_driver_).emplace(handle, live);
  change(time, *live.holder, {live.bytes, 1});
}

void FoldedMemory::release(uint64_t time, uint64_t handle, bool is_tensor) {
  Table& table = is_tensor ? tensors_ : of_driver_;
  const auto found = table.find(handle);
  if (found == table.end()) return;
  change(time, *found->second.holder, {-found->second.bytes, -1});
  table.erase(handle);
}

void FoldedMemory::end_context(uint64_t time, uint32_t context) {
  std::vector<uint64_t> handles;
  for (const auto& [handle, live] : of_driver_) {
    if (live.holder->owner.context == context && context != 0) handles.push_back(handle);
  }
  for (const uint64_t handle : handles) release(time, handle, false);
}

// What the known allocations leave of it has no site.
void FoldedMemory::set_total(uint64_t time, uint32_t device, Level level, uint64_t bytes) {
  Holder& unseen = holder_for({.device = device, .level = level});
  const int64_t missing =
      static_cast<int64_t>(bytes) - devices_[device].levels[static_cast<size_t>(level)].now;
  change(time, unseen, {std::max(missing, -unseen.now.bytes), 0});
  devices_[device].has_tensor_totals = true;
}

void FoldedMemory::set_totals(uint64_t time, const TensorTotalsRecord& totals) {
  set_total(time, totals.device, Level::tensors, totals.allocated);
  set_total(time, totals.device, Level::reserved, totals.reserved);
  // What was reserved for a tensor is logged just after it, and belongs to the peak that the tensor made.
  constexpr auto kTensors = static_cast<size_t>(Level::tensors);
  if (const Total& tensors = devices_[totals.device].levels[kTensors];
      tensors.peak_time == time && tensors.now == tensors.peak) {
    Holder& reserved = holder_for({.device = totals.device, .level = Level::reserved});
    reserved.at_peak_of[kTensors] = reserved.now;
  }
}

void FoldedMemory::forget_tensors(uint64_t time) {
  for (const auto& [handle, live] : std::exchange(tensors_, Table())) {
    change(time, *live.holder, {-live.bytes, -1});
    const uint32_t device = live.holder->owner.device;
    change(time, holder_for({.device = device, .level = Level::tensors}), {live.bytes, 0});
    devices_[device].has_tensor_totals = true;
  }
}

// What falls comes before what rises, so that no step passes a peak. The level whose peak it is comes last.
void FoldedMemory::write_peaks(ChunkWriter& out, const Device& device, uint64_t time) {
  std::vector<std::pair<uint64_t, size_t>> peaks{{time, kLevels}};
  for (size_t level = 0; level < kLevels; ++level) {
    if (device.levels[level].peak != 0)
      peaks.emplace_back(std::min(device.levels[level].peak_time, time), level);
  }
  std::ranges::sort(peaks);
  size_t before = kLevels;
  for (const auto& [peak_time, peak] : peaks) {
    for (const int pass : {0, 1, 2}) {
      for (const auto& [key, holder] : device.holders) {
        const Amount from = before == kLevels ? Amount() : holder.at_peak_of[before],
                     to = peak == kLevels ? Amount() : holder.at_peak_of[peak];
        const auto level = static_cast<uint8_t>(holder.owner.level);
        if ((to.bytes != from.bytes || to.count != from.count) && pass == (to.bytes < from.bytes ? 0
                                                                           : level != peak       ? 1
                                                                                                 : 2))
          out.record(MemoryStepRecord{peak_time, holder.owner.device, level, holder.owner.site,
                                      to.bytes - from.bytes, to.count - from.count});
      }
    }
    before = peak;
  }
}

void FoldedMemory::write(ChunkWriter& out, uint64_t time) const {
  for (const auto& [id, device] : devices_) write_peaks(out, device, time);
  for (const Table* table : {&of_driver_, &tensors_}) {
    for (const auto& [handle, live] : *table)
      out.allocation(time, live.holder->owner.site, handle, live.bytes);
  }
  for (const auto& [id, device] : devices_) {
    const auto now = [&levels = device.levels](Level level) {
      return static_cast<uint64_t>(levels[static_cast<size_t>(level)].now);
    };
    if (device.has_tensor_totals && out.time(time))
      out.record(TensorTotalsRecord{id, now(Level::tensors), now(Level::reserved)});
  }
}

}  // namespace clprof::log
