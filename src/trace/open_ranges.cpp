#include "trace/open_ranges.hpp"

#include <algorithm>

namespace clprof::trace {

void OpenRanges::open(uint32_t thread, uint64_t id, const std::string* name) {
  Thread& state = threads_[thread];
  state.ranges.emplace_back(id, name);
  state.path = nullptr;
}

void OpenRanges::close(uint32_t thread, uint64_t id) {
  auto& [ranges, path] = threads_[thread];
  const auto found =
      std::find_if(ranges.rbegin(), ranges.rend(), [id](const auto& range) { return range.first == id; });
  if (found != ranges.rend()) ranges.erase(std::next(found).base());
  path = nullptr;
  if (ranges.empty()) threads_.erase(thread);
}

const std::string* OpenRanges::find_path(uint32_t thread) {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return nullptr;
  auto& [ranges, path] = found->second;
  if (!path) {
    const size_t first = ranges.size() - std::min(ranges.size(), kMostInPath);
    std::string text = first == 0 ? "" : "...";
    for (size_t i = first; i < ranges.size(); ++i) text.append(i == 0 ? "" : kNesting) += *ranges[i].second;
    path = model_.intern(std::move(text));
  }
  return path;
}

}  // namespace clprof::trace
