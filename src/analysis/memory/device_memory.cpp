#include "analysis/memory/device_memory.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {

log::Levels DeviceMemory::add(const MemoryChange& change) {
  device = change.device;
  Amount& amount = levels[static_cast<size_t>(change.level)];
  amount.is_used = true;
  if (change.error != 0) return {};
  // What came and went before the filter's span is no peak of it.
  if (change.cause == MemoryChange::Cause::earlier) amount.peak = INT64_MIN;
  return log::add_to_gauge(levels, static_cast<log::Level>(change.level), change.time, change.bytes);
}

std::string DeviceMemory::describe(int64_t Amount::*amount) const {
  const auto size = [&](MemoryLevel level) {
    const std::string bytes = format_bytes(static_cast<double>(at(level).*amount));
    const std::optional<int64_t> most = amount == &Amount::peak ? at(level).peak_at_most : std::nullopt;
    return most ? fmt::format("between {} and {}", bytes, format_bytes(static_cast<double>(*most))) : bytes;
  };
  const bool has_tensors = main_level() == MemoryLevel::tensors;
  std::string text = size(main_level()) + (has_tensors ? " of tensors" : "");
  // A share below 1% says nothing.
  if (const auto capacity = static_cast<int64_t>(device->memory_bytes);
      capacity > 0 && at(main_level()).*amount >= capacity / 100)
    text += fmt::format(
        " ({}{:.1f}% of {})", amount == &Amount::peak && at(main_level()).peak_at_most ? "at least " : "",
        percent_of(at(main_level()).*amount, capacity), format_bytes(static_cast<double>(capacity)));
  if (at(MemoryLevel::reserved).is_used)
    text += fmt::format(", with {} reserved", size(MemoryLevel::reserved));
  if (at(MemoryLevel::host).*amount != 0)
    text += fmt::format(", and {} of the host's", size(MemoryLevel::host));
  return text;
}

std::string DeviceMemory::doubt_of_peak() const {
  const std::optional<int64_t> most = at(main_level()).peak_at_most;
  if (!most) return {};
  return fmt::format("Where their logs were overwritten, the processes together may have held up to {}.",
                     format_bytes(static_cast<double>(*most)));
}

}  // namespace clprof::analysis
