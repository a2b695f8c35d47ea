#pragma once

#include <bitset>

#include "log/descriptor.hpp"
#include "log/tail_file.hpp"

namespace clprof::log {

// The frames in which chunks are filled: those of this process's tail while they last, and then private ones.
class TailWriter {
 public:
  TailWriter() = default;
  ~TailWriter();
  TailWriter(const TailWriter&) = delete;
  TailWriter& operator=(const TailWriter&) = delete;

  // Any thread may call these, one at a time. They use no descriptor. Null if memory has run out.
  TailFrame* take();
  void give_back(TailFrame* frame);
  bool holds(const TailFrame* frame) const { return frame >= frames_ && frame < frames_ + capacity_; }

  // The rest is for the log's own thread. There is no tail where /dev/shm is missing or full.
  void create(uint64_t file_id, bool wants_legacy_logs);
  void name_log(const std::string& log_path);
  // Shows that the process was alive until now.
  void touch();
  // Its frames stay usable.
  void remove();
  void close() { file_.close(); }

 private:
  // The file is sparse, so only those that are in use take memory.
  static constexpr size_t kMostFrames = 112;

  void lock();

  Descriptor file_;
  std::string path_;  // empty if there is none
  void* lock_ = nullptr;
  TailHeader* header_ = nullptr;
  TailFrame* frames_ = nullptr;
  size_t capacity_ = 0;
  std::bitset<kMostFrames> in_use_, has_memory_;
};

}  // namespace clprof::log
