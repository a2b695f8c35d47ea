#pragma once

#include <functional>
#include <map>
#include <span>

#include "log/checkpoint_records.hpp"
#include "log/chunk_decoder.hpp"
#include "log/read/slots.hpp"

namespace clprof::log {

// What a log that keeps the latest has of the chunks that it has overwritten.
class Checkpoint {
 public:
  // The latest that is whole, or an empty one. The log may be live.
  static Checkpoint read(const File& file, uint64_t file_id);

  // Zero for the empty one.
  uint64_t generation() const { return generation_; }
  const CheckpointRecord& record() const { return record_; }
  // Whether the log has had a later one, which cannot be read.
  bool is_outdated() const { return is_outdated_; }
  PositionRecord position_of(uint32_t writer) const;
  // How many of a chunk's first entries it has, if it has only some.
  uint64_t entries_in(const ChunkHeader& chunk) const {
    const PositionRecord position = position_of(chunk.writer);
    return chunk.sequence == position.sequence ? position.entries : 0;
  }
  const std::map<uint32_t, PositionRecord>& positions() const { return positions_; }

  void each_entry(const std::function<void(const Entry&)>& visit) const;

 private:
  bool load(const File& file, uint64_t file_id, std::span<const PlacedChunk> parts);

  uint64_t generation_ = 0;
  bool is_outdated_ = false;
  CheckpointRecord record_;
  std::map<uint32_t, PositionRecord> positions_;
  std::vector<std::pair<std::string, uint64_t>> parts_;  // each with its base time
};

}  // namespace clprof::log
