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
  void read_events(const Visit& visit);
  // Chunks were overwritten before they were read. A new LogTail begins with their totals.
  bool was_overtaken() const { return was_overtaken_; }
  const Checkpoint& checkpoint() const { return checkpoint_; }
  const std::string& path() const { return path_; }

  uint64_t status(Status which) const { return status_value(header_.status[static_cast<size_t>(which)]); }

  uint64_t damaged_chunks() const { return damaged_chunks_; }

 private:
  // One that may still grow, or has bytes that were not read.
  struct Chunk : PlacedChunk {
    uint64_t folded_entries = 0;
    std::string fetched;    // the bytes after those that were read, if they were taken early
    bool is_final = false;  // its writer had begun another before `header` was read
    uint32_t read_bytes = 0;
    uint32_t crc = 0;
    std::optional<ChunkDecoder> decoder;
    uint32_t failed_checks = 0;
  };

  File open() const;
  void find_new_chunks(const File& file);
  void find_new_chunks_in_ring(const File& file);
  bool take_successors(const File& file, bool skips_gaps);
  void take(PlacedChunk chunk);
  void fetch_oldest(const File& file);
  std::optional<std::string> new_bytes(const File& file, const Chunk& chunk) const;
  void reread_headers(const File& file, bool of_definitions);
  void read(bool definitions, const Visit& visit);
  // False if the chunk is damaged.
  bool read_chunk(const File& file, Chunk& chunk, const Visit& visit) const;

  std::string path_;
  FileHeader header_;

  uint64_t next_slot_ = 0;
  std::list<Chunk> chunks_;
  uint64_t damaged_chunks_ = 0;
  std::map<uint32_t, uint64_t> next_sequences_;
  Checkpoint checkpoint_;  // that it began with
  bool has_shown_checkpoint_ = false;
  bool was_overtaken_ = false;
};

}  // namespace clprof::log
