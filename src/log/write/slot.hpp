#pragma once

#include "log/tail_file.hpp"

namespace clprof::log {

// The memory behind one slot. Unless it maps the log itself, `LogFile::flush` copies it out.
struct Slot {
  uint64_t index = 0;
  uint8_t* memory = nullptr;
  size_t size = 0;
  bool mapped = false;
  TailFrame* frame = nullptr;
  uint64_t flushed_commit = 0;
  uint64_t commit_to_flush = 0;

  ChunkHeader* header() const {
    return reinterpret_cast<ChunkHeader*>(memory + chunk_offset(index) % kSlotSize);
  }
  uint8_t* payload() const { return reinterpret_cast<uint8_t*>(header() + 1); }
};

class SlotSource {
 public:
  virtual ~SlotSource() = default;
  // Retires `full`, if any, and starts a chunk. Null once the log has stopped growing.
  virtual Slot* next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) = 0;
  // If `slot` is the file's last, gives back its unused space and retires it.
  virtual bool trim(Slot*) { return false; }
};

}  // namespace clprof::log
