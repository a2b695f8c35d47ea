#pragma once

#include <unordered_map>

#include "trace/model.hpp"

namespace clprof::trace {

// The NVTX ranges that are open on each thread of a process.
class OpenRanges {
 public:
  explicit OpenRanges(Model& model) : model_(model) {}

  void open(uint32_t thread, uint64_t id, const std::string* name);
  void close(uint32_t thread, uint64_t id);
  // "outer > inner", or null if none is open.
  const std::string* path(uint32_t thread) { return threads_.empty() ? nullptr : find_path(thread); }

 private:
  // A program that never closes its ranges would otherwise make every path longer than the last.
  static constexpr size_t kMostInPath = 32;

  struct Thread {
    std::vector<std::pair<uint64_t, const std::string*>> ranges;
    const std::string* path = nullptr;
  };
  const std::string* find_path(uint32_t thread);

  Model& model_;
  std::unordered_map<uint32_t, Thread> threads_;
};

}  // namespace clprof::trace
