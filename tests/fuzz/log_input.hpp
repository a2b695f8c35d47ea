// A log without the unused ends of its slots. Sizes and checksums are made to fit as it is written, so that a
// mutation reaches the decoder.
#pragma once

#include <cstring>
#include <vector>

#include "fuzz.hpp"
#include "log/checksum.hpp"

namespace clprof::fuzz {

struct LogInput {
  struct Chunk {
    uint64_t slot;
    log::ChunkHeader header;
    std::string_view records;
  };

  explicit LogInput(std::string_view bytes) : header(take<log::FileHeader>(bytes)) {
    while (!bytes.empty()) {
      const auto chunk = take<log::ChunkHeader>(bytes);
      const std::string_view records = bytes.substr(0, bytes.find("CHNK"));
      bytes.remove_prefix(records.size());
      chunks.push_back({chunks.size(), chunk, records});
    }
  }

  void write_header(const InputFile& file) const {
    log::FileHeader repaired = header;
    if (!stays_damaged(header.crc)) {
      repaired.crc = log::header_crc(header);
      for (uint64_t& word : repaired.status) word = log::status_word(word);
    }
    file.write_at(0, &repaired, sizeof repaired);
  }

  void write_chunk(const InputFile& file, Chunk chunk) const {
    const std::string_view records = chunk.records;
    if (!stays_damaged(log::committed_crc(chunk.header.commit))) {
      const uint32_t start = log::chunk_crc_start(header.file_id, chunk.header);
      chunk.header.commit =
          log::commit_word(records.size(), ~log::crc_extend(start, records.data(), records.size()));
    }
    file.write_at(log::chunk_offset(chunk.slot), &chunk.header, sizeof chunk.header);
    file.write_at(log::chunk_offset(chunk.slot) + sizeof chunk.header, records.data(), records.size());
  }

  size_t bytes_to_cut() const { return header.reserved[0]; }

  log::FileHeader header;
  std::vector<Chunk> chunks;

 private:
  // Some checksums are left alone, for the paths that handle damage.
  static bool stays_damaged(uint32_t crc) { return static_cast<uint8_t>(crc) == 0xff; }

  template <class Header>
  static Header take(std::string_view& bytes) {
    Header taken;
    const size_t size = std::min(bytes.size(), sizeof taken);
    std::memcpy(static_cast<void*>(&taken), bytes.data(), size);
    bytes.remove_prefix(size);
    return taken;
  }
};

}  // namespace clprof::fuzz
