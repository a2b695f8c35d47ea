#include "trace/open_ranges.hpp"

#include <algorithm>

namespace clprof::trace {

void OpenRanges::open(uint32_t thread, uint64_t id, const std::string* name) {
  Thread& state = threads_[thread];
  state.ids.push_back(id);
  state.names.push_back(name);
  state.path = nullptr;
}

void OpenRanges::close(uint32_t thread, uint64_t id) {
  auto& [ids, names, path] = threads_[thread];
  if (const auto place = ids.rend() - std::find(ids.rbegin(), ids.rend(), id); place != 0) {
    ids.erase(ids.begin() + place - 1);
    names.erase(names.begin() + place - 1);
  }
  path = nullptr;
  if (ids.empty()) threads_.erase(thread);
}

const std::string* OpenRanges::find_path(uint32_t thread) {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return nullptr;
  Thread& state = found->second;
  if (!state.path) state.path = names_.path(state.names);
  return state.path;
}

}  // namespace clprof::trace
