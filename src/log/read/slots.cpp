#include "log/read/slots.hpp"

#include <algorithm>

#include "log/checksum.hpp"

namespace clprof::log {

bool is_valid(const ChunkHeader& header, uint64_t slot) {
  const uint64_t room = (slot + 1) * kSlotSize - chunk_offset(slot) - sizeof header;
  return header.magic == kChunkMagic && committed_bytes(header.commit) <= room;
}

std::vector<PlacedChunk> scan_slots(const File& file) {
  std::vector<PlacedChunk> chunks;
  for (PlacedChunk chunk;
       file.read_at(&chunk.header, sizeof chunk.header, chunk_offset(chunk.slot)) == sizeof chunk.header;
       ++chunk.slot) {
    if (is_valid(chunk.header, chunk.slot)) chunks.push_back(chunk);
  }
  std::ranges::sort(chunks, {}, [](const PlacedChunk& chunk) {
    return std::pair(chunk.header.writer, chunk.header.sequence);
  });
  return chunks;
}

std::optional<std::string> load_whole(const File& file, uint64_t file_id, const PlacedChunk& chunk) {
  std::string payload(committed_bytes(chunk.header.commit), '\0');
  const size_t size =
      file.read_at(payload.data(), payload.size(), chunk_offset(chunk.slot) + sizeof(ChunkHeader));
  if (size < payload.size() ||
      !match_commit(chunk_crc_start(file_id, chunk.header), payload, chunk.header.commit))
    return std::nullopt;
  return payload;
}

bool is_overwritten(const File& file, const PlacedChunk& chunk) {
  ChunkHeader header;
  return file.read_at(&header, sizeof header, chunk_offset(chunk.slot)) == sizeof header &&
         is_valid(header, chunk.slot) && !chunk.is_same_as(header);
}

}  // namespace clprof::log
