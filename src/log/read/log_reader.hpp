#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "log/interpret/chunk_merge.hpp"
#include "log/read/checkpoint.hpp"

namespace clprof::log {

// What could not be read.
struct Damage {
  uint64_t chunks = 0;  // damaged or missing, in whole or in part
  bool cut_short = false;
  bool status_words = false;

  bool any() const { return chunks != 0 || cut_short || status_words; }
};

// Reads a log, which may be finished, live, overwritten, killed, cut or damaged. It holds no descriptor
// between passes, so that any number can be open.
class LogReader {
 public:
  using Visit = std::function<void(const Entry&)>;
  enum class Extent : uint8_t {
    whole,       // as it was when it was opened: every pass sees the same records
    first_slot,  // likewise
    growing,     // a pass sees what `refresh` has found since the last, so each byte is read once
  };

  // The most that the merge holds: a full chunk for each of 16,384 threads that write at once.
  static constexpr uint64_t kMostOpenBytes = 1 << 30;

  static bool has_magic(std::string_view first_bytes);

  // Throws Error if this is not a log that this version can read.
  explicit LogReader(std::string path, Extent extent = Extent::whole);

  // Finds what a growing log has gained. Throws Error if the file is gone or replaced.
  void refresh();
  // For a growing log whose process has died: brings its last records into the file.
  void settle() const;
  // Chunks of a growing log were overwritten before they were read. A new reader begins with their totals.
  bool was_overtaken() const { return was_overtaken_; }

  // These come first.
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
    uint64_t folded_entries = 0;
    std::optional<uint64_t> copy;  // the place of its unread bytes in `copies_`
    bool is_final = false;         // its writer had begun another before `header` was read
    bool is_damaged = false;
    // How far a growing log's has been read.
    uint64_t read_commit = 0;
    std::unique_ptr<ChunkDecoder> decoder;
    uint32_t failed_checks = 0;

    uint32_t read_bytes() const { return committed_bytes(read_commit); }
    uint32_t unread_bytes() const {
      return std::max(committed_bytes(header.commit), read_bytes()) - read_bytes();
    }
  };

  bool is_growing() const { return extent_ == Extent::growing; }
  bool is_ring() const { return extent_ != Extent::first_slot && (header_.required_features & kReusesSlots); }
  void read_header(const File& file);
  void take_status(const FileHeader& latest);

  // These are in chunk_index.cpp.
  void index(const File& file, bool is_first);
  void find_in_new_slots(const File& file);
  void find_in_ring(const File& file, bool follows_sequences);
  void note_found(const PlacedChunk& chunk);
  void update(const File& file, bool of_definitions, bool is_first);
  void copy_oldest(const File& file);
  void leave_out_folded(const File& file);

  // False if they are cut short, or fail their check.
  bool read_unread(const File& file, const Chunk& chunk, std::string& bytes) const;
  std::string load(const File& file, Chunk& chunk);
  void walk(std::span<Chunk> chunks, const Visit& visit, const std::function<void(uint64_t)>& progress);
  void drop_finished(std::vector<Chunk>& chunks) const;
  void mark_damaged(Chunk& chunk);

  std::string path_;
  Extent extent_;
  FileHeader header_;
  uint64_t file_size_ = 0;
  uint64_t next_slot_ = 0;
  std::map<uint32_t, uint64_t> next_sequences_;  // by writer
  std::vector<PlacedChunk> found_;               // and not yet in one of the next two
  std::vector<Chunk> definitions_;
  std::vector<Chunk> events_;
  Checkpoint checkpoint_;  // that it was opened with
  bool has_shown_checkpoint_ = false;
  bool was_overtaken_ = false;
  std::shared_ptr<File> copies_;
  Damage damage_;
};

}  // namespace clprof::log
