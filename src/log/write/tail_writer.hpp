#pragma once

#include <vector>

#include "log/descriptor.hpp"
#include "log/tail_file.hpp"

namespace clprof::log {

// This process's tail, if it can have one. Use it on a FileThread.
class TailWriter {
 public:
  void create(const std::string& log_path, uint64_t file_id, bool wants_legacy_logs);
  // Null if there is no tail, or no room.
  TailFrame* take();
  void give_back(TailFrame* frame);
  // Shows that the process was alive until now.
  void touch();
  // Its frames stay usable.
  void remove();
  void close() { file_.close(); }
  void unmap();

 private:
  Descriptor file_;
  std::string path_;  // empty if there is none
  void* lock_ = nullptr;
  std::vector<TailFrame*> all_, free_;
};

}  // namespace clprof::log
