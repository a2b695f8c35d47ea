#pragma once

#include "log/format.hpp"

namespace clprof::log {

// The memory in which one chunk is filled.
struct Slot {
  uint8_t* memory = nullptr;
  size_t size = 0;
  size_t header_offset = 0;  // the log's first chunk follows the file's header

  ChunkHeader* header() const { return reinterpret_cast<ChunkHeader*>(memory + header_offset); }
  uint8_t* payload() const { return reinterpret_cast<uint8_t*>(header() + 1); }
};

class SlotSource {
 public:
  virtual ~SlotSource() = default;
  // Retires `full`, if any, and starts a chunk. Null once the log has stopped growing.
  virtual Slot* next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) = 0;
};

}  // namespace clprof::log
