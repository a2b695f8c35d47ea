#pragma once

#include <map>

#include "log/interpret/allocations.hpp"
#include "log/write/chunk_writer.hpp"

namespace clprof::log {

// What a checkpoint keeps of memory: the allocations that are alive, and who held it at each level's peak.
class FoldedMemory {
 public:
  using Live = Allocations<uint32_t, uint32_t>;

  FoldedMemory() = default;
  FoldedMemory(const FoldedMemory&) = delete;
  FoldedMemory& operator=(const FoldedMemory&) = delete;

  Live& allocations() { return allocations_; }
  void write(ChunkWriter& out, uint64_t time) const;

 private:
  struct Device {
    std::array<Gauge, kLevels> gauges;
    std::map<std::pair<uint32_t, Level>, size_t> holders;  // by site and level
    Holdings<kLevels> holdings;                            // with a mark at each level's peak
  };

  void change(int64_t time, const Live::Owner& owner, Held by);
  static void write_peaks(ChunkWriter& out, uint32_t id, const Device& device, uint64_t time);

  std::map<uint32_t, Device> devices_;
  Live allocations_{[this](int64_t time, const Live::Owner& owner, Held by) { change(time, owner, by); }};
};

}  // namespace clprof::log
