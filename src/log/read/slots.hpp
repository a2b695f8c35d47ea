#pragma once

#include <optional>
#include <vector>

#include "log/format.hpp"
#include "support/file.hpp"

namespace clprof::log {

struct PlacedChunk {
  uint64_t slot = 0;
  ChunkHeader header;

  bool is_same_as(const ChunkHeader& other) const {
    return other.magic == kChunkMagic && other.writer == header.writer && other.sequence == header.sequence;
  }
};

// Whether `header` is a chunk's, and counts no more bytes than its slot holds.
bool is_valid(const ChunkHeader& header, uint64_t slot);

// The valid ones, by writer and then by sequence.
std::vector<PlacedChunk> scan_slots(const File& file);
// Empty unless all of its committed bytes are there, and pass their check.
std::optional<std::string> load_whole(const File& file, uint64_t file_id, const PlacedChunk& chunk);
bool is_overwritten(const File& file, const PlacedChunk& chunk);

}  // namespace clprof::log
