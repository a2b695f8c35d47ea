#pragma once

#include <list>

#include "log/read/log_reader.hpp"

namespace clprof::log {

// Follows a log while it is written, and reads each of its bytes once.
class LogTail {
 public:
  using Visit = LogReader::Visit;

  // Throws Error if this is not a log that this version can read.
  explicit LogTail(std::string path);

  // Takes note of what has been committed since the last call. Throws Error if the file is gone or replaced.
  void refresh();
  // For a log whose process has died: brings in its last records.
  void settle() const;
  // These pass on what `refresh` found. Definitions must be read first. A writer's events are in order, but
  // the writers are not merged.
  void read_definitions(const Visit& visit) { read(true, visit); }
  void read_events(const Visit& visit) { read(false, visit); }

  uint64_t status(Status which) const { return status_value(header_.status[static_cast<size_t>(which)]); }

  uint64_t damaged_chunks() const { return damaged_chunks_; }

 private:
  // One that may still grow, or has bytes that were not read.
  struct Chunk {
    uint64_t slot = 0;
    ChunkHeader header;
    bool is_final = false;  // its writer had begun another before `header` was read
    uint32_t read_bytes = 0;
    uint32_t crc = 0;
    std::optional<ChunkDecoder> decoder;
    uint32_t failed_checks = 0;
  };

  File open() const;
  void find_new_chunks(const File& file);
  void reread_headers(const File& file, bool of_definitions);
  void read(bool definitions, const Visit& visit);
  // False if the chunk is damaged.
  bool read_chunk(const File& file, Chunk& chunk, const Visit& visit) const;

  std::string path_;
  FileHeader header_;

  uint64_t next_slot_ = 0;
  std::list<Chunk> chunks_;
  uint64_t damaged_chunks_ = 0;
};

}  // namespace clprof::log
