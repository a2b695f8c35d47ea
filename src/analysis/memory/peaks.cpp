#include "analysis/memory/peaks.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {

bool DeviceMemory::add(const MemoryChange& change) {
  device = change.device;
  Amount& amount = levels[static_cast<size_t>(change.level)];
  amount.is_used = true;
  if (change.error != 0) return false;
  amount.now = saturating_add(amount.now, change.bytes);
  if (amount.now <= amount.peak && change.cause != MemoryChange::Cause::earlier) return false;
  amount.peak = amount.now;
  amount.peak_time = change.time;
  return true;
}

std::string DeviceMemory::describe(int64_t Amount::*amount) const {
  const auto size = [&](MemoryLevel level) { return format_bytes(static_cast<double>(at(level).*amount)); };
  const bool has_tensors = main_level() == MemoryLevel::tensors;
  std::string text = size(main_level()) + (has_tensors ? " of tensors" : "");
  if (const auto capacity = static_cast<int64_t>(device->memory_bytes); capacity > 0)
    text += fmt::format(" ({:.1f}% of {})", percent_of(at(main_level()).*amount, capacity),
                        format_bytes(static_cast<double>(capacity)));
  if (at(MemoryLevel::reserved).is_used)
    text += fmt::format(", with {} reserved", size(MemoryLevel::reserved));
  if (at(MemoryLevel::host).*amount != 0)
    text += fmt::format(", and {} of the host's", size(MemoryLevel::host));
  return text;
}

std::vector<DeviceMemory> MemoryPeaks::result() {
  drain();
  std::vector<DeviceMemory> all;
  all.reserve(devices_.size());
  for (const auto& [index, device] : devices_) all.push_back(device);
  return all;
}

}  // namespace clprof::analysis
