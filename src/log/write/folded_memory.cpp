#include "log/write/folded_memory.hpp"

namespace clprof::log {

void FoldedMemory::change(int64_t time, const Live::Owner& owner, Held by) {
  auto& [gauges, holders, holdings] = devices_[owner.device];
  holdings.add(holders.try_emplace({owner.site, owner.level}, holders.size()).first->second, by);
  const Levels peaks = add_to_gauge(gauges, owner.level, time, by.bytes);
  for (size_t level = 0; level < kLevels; ++level) {
    if (peaks[level]) holdings.set(level);
  }
}

// What falls comes before what rises, so that no step passes a peak. The level whose peak it is comes last.
void FoldedMemory::write_peaks(ChunkWriter& out, uint32_t id, const Device& device, uint64_t time) {
  constexpr size_t kNothingHeld = kLevels;
  std::vector<std::pair<uint64_t, size_t>> peaks{{time, kNothingHeld}};
  for (size_t level = 0; level < kLevels; ++level) {
    if (device.gauges[level].peak != 0)
      peaks.emplace_back(std::min<uint64_t>(device.gauges[level].peak_time, time), level);
  }
  std::ranges::sort(peaks);
  const auto held_at = [&](size_t peak, size_t holder) {
    return peak == kNothingHeld ? Held() : device.holdings.at(peak, holder);
  };
  size_t before = kNothingHeld;
  for (const auto& [peak_time, peak] : peaks) {
    for (const int pass : {0, 1, 2}) {
      for (const auto& [key, holder] : device.holders) {
        const Held from = held_at(before, holder), to = held_at(peak, holder);
        const auto level = static_cast<uint8_t>(key.second);
        const int its_pass = to.bytes < from.bytes ? 0 : level != peak ? 1 : 2;
        if (to != from && pass == its_pass)
          out.record(MemoryStepRecord{peak_time, id, level, key.first, to.bytes - from.bytes,
                                      to.count - from.count});
      }
    }
    before = peak;
  }
}

void FoldedMemory::write(ChunkWriter& out, uint64_t time) const {
  for (const auto& [id, device] : devices_) write_peaks(out, id, device, time);
  allocations_.each_alive([&](uint64_t handle, const Live::Owner& owner, int64_t bytes) {
    out.allocation(time, owner.site, handle, bytes);
  });
  for (const auto& [device, known, unseen, reserved] : allocations_.totals()) {
    if (out.time(time))
      out.record(
          TensorTotalsRecord{device, static_cast<uint64_t>(known + unseen), static_cast<uint64_t>(reserved)});
  }
}

}  // namespace clprof::log
