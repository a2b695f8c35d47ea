#pragma once

#include <unordered_map>

#include "input/derived_names.hpp"

namespace clprof::input {

// The NVTX ranges that are open on each thread of a process.
class OpenRanges {
 public:
  explicit OpenRanges(DerivedNames& names) : names_(names) {}

  void open(uint32_t thread, uint64_t id, const std::string* name);
  void close(uint32_t thread, uint64_t id);
  // "outer > inner", or null if none is open. A thread that works for `caller` is also in that one's ranges.
  const std::string* path(uint32_t thread, uint32_t caller) {
    return threads_.empty() ? nullptr : find_path(thread, caller);
  }

 private:
  struct Thread {
    std::vector<uint64_t> ids;
    std::vector<const std::string*> names;
    const std::string* path = nullptr;
  };
  const std::string* find_path(uint32_t thread, uint32_t caller);

  DerivedNames& names_;
  std::unordered_map<uint32_t, Thread> threads_;
};

}  // namespace clprof::input
