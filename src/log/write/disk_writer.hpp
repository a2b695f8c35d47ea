#pragma once

#include <functional>
#include <list>

#include "log/file_options.hpp"
#include "log/tail_file.hpp"
#include "log/write/ring.hpp"
#include "log/write/status_words.hpp"

namespace clprof::log {

// A chunk on its way from memory to the file.
struct BufferedChunk : Slot {
  TailFrame* frame = nullptr;
  bool is_retired = false;  // under the log's mutex
  // The rest is the log's own thread's. The first two are as it saw them last.
  uint64_t seen_commit = 0;
  bool is_final = false;
  uint64_t written_commit = 0;
  uint64_t slot = 0;

  bool has_definitions() const { return header()->writer == kDefinitionWriter; }
  ChunkDecoder decoder_up_to(uint64_t commit) const {
    return {{reinterpret_cast<const char*>(payload()), committed_bytes(commit)}, header()->base_time};
  }
};

// Gives chunks their slots, in the order in which they were begun, and copies them there. Only the log's own
// thread uses it, and only that ever waits for the disk. Methods return 0, an errno value or one of these.
class DiskWriter {
 public:
  static constexpr int kOverSizeCap = -1, kOverwritten = -2, kDeleted = -3;
  // Called after each step, with the chunk that it has finished with, if any.
  using Progress = std::function<void(const BufferedChunk*)>;

  DiskWriter(uint64_t file_id, const FileOptions& options, Progress progress);

  // Never overwrites, and leaves no file if it fails.
  int create(const std::string& path, mode_t mode, StatusWords status);
  bool is_on_local_disk() const;

  // New chunks are added to the first list. They have no slot yet.
  std::list<BufferedChunk> waiting, placed;
  // Writes all that has been seen. After a failure it can be tried again.
  int write();
  int write_status(bool is_finished);
  // Gives back the unused end of the last slot, and learns of the errors that a file server reports late.
  int finish();
  void close() { file_.close(); }

  // The room that a slot has under CLPROF_MAX_SIZE and `ulimit -f`. Any thread may ask.
  int size_of_slot(uint64_t slot, size_t& size) const;
  uint64_t slots() const { return slots_; }
  uint64_t chunks_placed() const { return chunks_placed_; }
  // Any thread may ask these too.
  uint64_t kept_size() const { return kept_size_.load(std::memory_order_relaxed); }
  bool is_limited_by_disk() const { return is_limited_by_disk_; }

 private:
  using Chunk = std::list<BufferedChunk>::iterator;

  int check_file();
  int grow();
  int keep_within(uint64_t size);
  int look_at_disk();
  int make_room(bool early);
  uint64_t earliest_waiting() const;
  int place(Chunk chunk);
  int write_placed(std::optional<uint32_t> only_writer = std::nullopt);
  int write_chunk(Chunk chunk);

  const uint64_t file_id_;
  const FileOptions& options_;
  const Progress progress_;
  std::optional<StatusWords> status_;
  StatusWords::Words written_status_{};
  Descriptor file_;
  uint64_t slots_ = 0;
  uint64_t chunks_placed_ = 0;
  uint64_t size_ = 0;
  uint64_t next_look_ = 0;
  uint64_t room_on_disk_ = UINT64_MAX;  // where that is too little for a log that keeps the latest
  Ring ring_{file_, file_id_, slots_, [this] { return grow(); }};
  std::atomic<uint64_t> kept_size_;
  std::atomic<bool> is_limited_by_disk_ = false;
  bool has_a_name_ = false;
  int loss_ = 0;
};

}  // namespace clprof::log
