#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "log/read/checkpoint.hpp"

namespace clprof::log {

// What could not be read.
struct Damage {
  uint64_t chunks = 0;  // damaged or missing, in whole or in part
  bool cut_short = false;
  bool status_words = false;

  bool any() const { return chunks != 0 || cut_short || status_words; }
};

// A snapshot of a log, which may be live, killed, cut or damaged. Every pass sees the same records.
// It holds no descriptor between passes, so that any number can be open.
class LogReader {
 public:
  using Visit = std::function<void(const Entry&)>;
  enum class Extent : uint8_t { whole, first_slot };

  // The most that the merge holds: a full chunk for each of 16,384 threads that write at once.
  static constexpr uint64_t kMostOpenBytes = 1 << 30;

  static bool has_magic(std::string_view first_bytes);

  // Throws Error if this is not a log that this version can read.
  explicit LogReader(std::string path, Extent extent = Extent::whole);

  void read_definitions(const Visit& visit);
  // All other records: those of the checkpoint, and then the rest, merged by time. `progress` is told of the
  // bytes consumed.
  void read_events(const Visit& visit, const std::function<void(uint64_t)>& progress = {});

  const std::string& path() const { return path_; }
  const FileHeader& header() const { return header_; }
  uint64_t status(Status which) const { return status_value(header_.status[static_cast<size_t>(which)]); }
  uint64_t file_size() const { return file_size_; }
  uint64_t chunks() const {
    return std::max<uint64_t>(status(Status::slots), definitions_.size() + events_.size());
  }
  // The slot and header of the last chunk of definitions, if there is one.
  std::optional<std::pair<uint64_t, ChunkHeader>> last_definitions() const {
    if (definitions_.empty()) return std::nullopt;
    return std::pair(definitions_.back().slot, definitions_.back().header);
  }
  const Checkpoint& checkpoint() const { return checkpoint_; }
  uint64_t event_bytes() const;
  uint64_t first_event_time() const { return events_.empty() ? 0 : events_.front().header.base_time; }
  // Complete once both kinds of record have been read.
  const Damage& damage() const { return damage_; }

 private:
  struct Chunk : PlacedChunk {
    uint64_t order = 0;  // which is that of its writer's chunks too
    uint64_t folded_entries = 0;
    std::optional<uint64_t> copy;  // its place in `copies_`
    bool damaged = false;
  };
  class Merge;

  void read_header(const File& file);
  void index_chunks(const File& file, uint64_t slot_limit);
  void index_live_ring(const File& file);
  void copy_oldest(const File& file);
  void leave_out_folded(const File& file);
  std::string load(const File& file, Chunk& chunk);
  void mark_damaged(Chunk& chunk);

  std::string path_;
  FileHeader header_;
  uint64_t file_size_ = 0;
  std::vector<Chunk> definitions_;
  std::vector<Chunk> events_;
  Checkpoint checkpoint_;
  std::shared_ptr<File> copies_;
  Damage damage_;
};

}  // namespace clprof::log
