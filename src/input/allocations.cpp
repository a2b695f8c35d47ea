#include "input/allocations.hpp"

#include <utility>

#include "support/units.hpp"

namespace clprof::input {
namespace {

// 281 TB. Only damage gives more.
int64_t possible(uint64_t bytes) { return static_cast<int64_t>(std::min(bytes, uint64_t{1} << 48)); }

MemoryLevel level_of(const Site& site) {
  if (site.kind != Kind::allocation) return MemoryLevel::driver;
  return site.to_memory == Memory::tensor   ? MemoryLevel::tensors
         : site.to_memory == Memory::pinned ? MemoryLevel::host
                                            : MemoryLevel::driver;
}

}  // namespace

Allocations::Totals& Allocations::totals_of(const Device& device) {
  return totals_.try_emplace(device.index, Totals{&device}).first->second;
}

void Allocations::change(Time time, const Live& live, int8_t count) {
  const Device& device = *live.site->allocates_on;
  const MemoryLevel level = level_of(*live.site);
  if (level == MemoryLevel::tensors) {
    int64_t& known = totals_of(device).known;
    known = saturating_add(known, count * live.bytes);
  }
  emit_({&process_, &device, live.site, time, count * live.bytes, 0, count, level, cause_});
}

void Allocations::set(Time time, const Device& device, MemoryLevel level, int64_t& total, int64_t bytes) {
  if (const int64_t before = std::exchange(total, bytes); before != bytes)
    emit_({&process_, &device, nullptr, time, bytes - before, 0, 0, level, cause_});
}

// A handle that is given out again was freed, whether or not that was seen.
void Allocations::allocate(Time time, uint64_t handle, const Site& site, uint64_t bytes, uint32_t context) {
  if (!site.allocates_on) return;
  const Live live{&site, possible(bytes), time, context};
  const auto [entry, is_new] =
      (level_of(site) == MemoryLevel::tensors ? tensors_ : of_driver_).try_emplace(handle, live);
  if (!is_new && entry->second.since > time) return;
  if (!is_new) change(time, std::exchange(entry.value(), live), -1);
  change(time, live, 1);
}

void Allocations::release(Time time, uint64_t handle, bool is_tensor) {
  Table& table = is_tensor ? tensors_ : of_driver_;
  const auto found = table.find(handle);
  if (found == table.end() || found->second.since > time) return;
  change(time, found->second, -1);
  table.erase(handle);
}

void Allocations::fail(Time time, const Site& site, const Device& device, uint64_t bytes, int32_t error) {
  const auto asked = static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX));
  emit_({&process_, &device, &site, time, asked, error, 0, level_of(site)});
}

void Allocations::end_context(Time time, uint32_t context) {
  std::vector<uint64_t> handles;
  for (const auto& [handle, live] : of_driver_) {
    if (live.context == context && context != 0) handles.push_back(handle);
  }
  for (const uint64_t handle : handles) release(time, handle, false);
}

void Allocations::set_allocated(Time time, const Device& device, uint64_t allocated) {
  Totals& totals = totals_of(device);
  set(time, device, MemoryLevel::tensors, totals.unseen,
      possible(allocated) - std::clamp<int64_t>(totals.known, 0, possible(allocated)));
}

void Allocations::set_reserved(Time time, const Device& device, uint64_t reserved) {
  set(time, device, MemoryLevel::reserved, totals_of(device).reserved, possible(reserved));
}

void Allocations::forget_tensors(Time time) {
  const std::map<size_t, Totals> before = totals_;
  for (const auto& [handle, live] : std::exchange(tensors_, Table())) change(time, live, -1);
  for (const auto& [index, totals] : before)
    set_allocated(time, *totals.device, saturating_add(totals.known, totals.unseen));
}

void Allocations::finish(Time end) {
  cause_ = MemoryChange::Cause::exit;
  for (Table* table : {&tensors_, &of_driver_}) {
    for (const auto& [handle, live] : std::exchange(*table, Table())) change(end, live, -1);
  }
  for (const auto& [index, totals] : totals_) {
    set_allocated(end, *totals.device, 0);
    set_reserved(end, *totals.device, 0);
  }
}

}  // namespace clprof::input
