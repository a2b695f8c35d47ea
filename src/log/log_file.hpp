#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>

#include "log/descriptor.hpp"
#include "log/file_options.hpp"
#include "log/format.hpp"

namespace clprof::log {

// The memory behind one slot: a shared mapping, or a buffer that `LogFile::flush` copies out.
struct Slot {
  uint64_t index = 0;
  uint8_t* memory = nullptr;
  size_t size = 0;
  bool mapped = false;
  uint64_t flushed_commit = 0;
  uint64_t commit_to_flush = 0;

  ChunkHeader* header() const {
    return reinterpret_cast<ChunkHeader*>(memory + chunk_offset(index) % kSlotSize);
  }
  uint8_t* payload() const { return reinterpret_cast<uint8_t*>(header() + 1); }
};

// A log being written: hands out slots, and keeps the status words. Safe to use from any thread.
class LogFile {
 public:
  // Never overwrites. Throws std::system_error, and then leaves no file.
  LogFile(const std::string& path, uint64_t file_id, FileOptions options);
  ~LogFile();

  // Retires `full`, if any, and starts a chunk. Null once the log has stopped growing.
  Slot* next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time);
  // If `slot` is the file's last, gives back its unused space and retires it.
  bool trim(Slot* slot);
  // Writes out what is committed in buffers. Mapped slots need nothing.
  void flush();
  bool is_buffered() const { return buffered_.load(std::memory_order_relaxed); }

  // Status values only grow.
  void raise_status(Status which, uint64_t value);
  void stop(StopReason reason, int error = 0);
  StopReason stop_reason() const { return stop_reason_.load(std::memory_order_relaxed); }
  int stop_error() const { return stop_error_; }

  uint64_t file_id() const { return file_id_; }
  // For the child of a fork, which must not keep the file open.
  void abandon() { file_.close(); }

 private:
  int grow();
  int flush_locked();
  void retire(Slot* slot);
  std::atomic_ref<uint64_t> status(Status which);

  const uint64_t file_id_;
  const uint64_t max_size_;
  std::mutex mutex_;
  Descriptor file_;
  std::list<Slot> slots_;  // the first holds the file header, and lives as long as the file
  FileHeader* header_ = nullptr;
  uint64_t slot_count_ = 0;
  uint64_t trimmed_size_ = 0;
  bool first_slot_taken_ = false;
  std::array<uint64_t, 8> flushed_status_{};
  std::atomic<bool> buffered_ = false;
  std::atomic<StopReason> stop_reason_ = StopReason::none;
  std::atomic<int> stop_error_ = 0;
};

}  // namespace clprof::log
