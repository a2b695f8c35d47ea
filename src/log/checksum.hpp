#pragma once

#include <cstring>
#include <string_view>

#include "log/format.hpp"

namespace clprof::log {

// The running state of a CRC-32C; the checksum is its complement.
inline constexpr uint32_t kCrcStart = 0xffffffff;

uint32_t crc_extend_portable(uint32_t state, const uint8_t* bytes, size_t size);

[[gnu::visibility("hidden")]] extern const bool kHasCrcInstruction;

// Inline assembly, because the intrinsics would make the whole library need these instructions.
inline uint32_t crc_extend(uint32_t state, const void* data, size_t size) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  if (!kHasCrcInstruction) [[unlikely]] {
    return crc_extend_portable(state, bytes, size);
  }
  const auto take = [&bytes](auto word) {
    std::memcpy(&word, bytes, sizeof word);
    bytes += sizeof word;
    return word;
  };
#if defined(__aarch64__)
  for (; size >= 8; size -= 8)
    asm(".arch_extension crc\ncrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(take(uint64_t{})));
  for (; size != 0; --size)
    asm(".arch_extension crc\ncrc32cb %w0, %w0, %w1" : "+r"(state) : "r"(take(uint8_t{})));
#else
  for (; size >= 8; size -= 8) asm("crc32q %1, %q0" : "+r"(state) : "r"(take(uint64_t{})));
  if (size & 4) asm("crc32l %1, %0" : "+r"(state) : "r"(take(uint32_t{})));
  if (size & 2) asm("crc32w %1, %0" : "+r"(state) : "r"(take(uint16_t{})));
  if (size & 1) asm("crc32b %1, %0" : "+r"(state) : "r"(take(uint8_t{})));
#endif
  return state;
}

inline uint32_t header_crc(const FileHeader& header) {
  return ~crc_extend(kCrcStart, &header, offsetof(FileHeader, crc));
}

// A chunk's CRC starts with the file's id, so that a stale block of another log is not taken for ours.
inline uint32_t chunk_crc_start(uint64_t file_id, const ChunkHeader& header) {
  return crc_extend(crc_extend(kCrcStart, &file_id, sizeof file_id), &header, offsetof(ChunkHeader, commit));
}

// Whether a chunk's bytes match its commit word. `state` is its CRC's before them.
inline bool match_commit(uint32_t state, std::string_view bytes, uint64_t commit) {
  return ~crc_extend(state, bytes.data(), bytes.size()) == committed_crc(commit);
}

}  // namespace clprof::log
