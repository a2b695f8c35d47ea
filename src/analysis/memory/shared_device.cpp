#include "analysis/memory/shared_device.hpp"

#include <utility>

#include "support/units.hpp"

namespace clprof::analysis {

void SharedDevice::count_overwritten_peak(const model::Process* process, int sign, Time time,
                                          const Take& take) {
  for (auto [holder, change] : shares_[process].at_overwritten_peak) {
    change.time = time;
    change.bytes *= sign;
    change.count *= sign;
    if (change.bytes != 0 || change.count != 0) take(change);
  }
}

void SharedDevice::pass(const MemoryChange& change, const Take& take) {
  Share& share = shares_[change.process];
  share.own.add(change);
  if (counted_ && counted_ != change.process)
    count_overwritten_peak(std::exchange(counted_, nullptr), -1, change.time, take);
  if (change.cause != MemoryChange::Cause::overwritten) return take(change);

  // On the way to a peak all that falls comes first, so by the first rise nothing is left that is not held.
  if (!counted_ && change.bytes > 0) count_overwritten_peak(counted_ = change.process, 1, change.time, take);
  if (counted_) take(change);
  const auto [entry, is_new] = share.at_overwritten_peak.try_emplace({change.level, change.site}, change);
  MemoryChange& held = entry->second;
  // Only a damaged log steps below zero, or this far.
  held.bytes = std::max<int64_t>(saturating_add(is_new ? 0 : held.bytes, change.bytes), 0);
  held.count = static_cast<int32_t>(
      std::clamp<int64_t>(int64_t{is_new ? 0 : held.count} + change.count, 0, INT32_MAX));
}

void SharedDevice::bound(DeviceMemory& sum) const {
  if (std::ranges::all_of(shares_, [](const auto& each) { return each.first->detail_from == 0; })) return;
  for (const auto& [latest, latest_share] : shares_) {
    decltype(sum.levels) together{};
    bool is_overwritten = false;
    for (const auto& [process, share] : shares_) {
      if (process->start > latest->start || process->end < latest->start) continue;
      is_overwritten |= latest->start < process->detail_from;
      for (size_t level = 0; level < together.size(); ++level)
        together[level].peak = saturating_add(together[level].peak, share.own.levels[level].peak);
    }
    for (size_t level = 0; is_overwritten && level < together.size(); ++level) {
      DeviceMemory::Amount& amount = sum.levels[level];
      if (together[level].peak > amount.peak)
        amount.peak_at_most = std::max(amount.peak_at_most.value_or(0), together[level].peak);
    }
  }
}

}  // namespace clprof::analysis
