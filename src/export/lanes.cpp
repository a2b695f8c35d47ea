#include "export/lanes.hpp"

#include <algorithm>

namespace clprof::exports {

std::optional<size_t> Lanes::place(model::Time start, model::Time end) {
  for (size_t lane = 0; lane < most_; ++lane) {
    if (lane == open_ends_.size()) open_ends_.emplace_back();
    std::vector<model::Time>& ends = open_ends_[lane];
    while (!ends.empty() && ends.back() <= start) ends.pop_back();
    if (ends.empty() || (ends.size() < deepest_ && end <= ends.back())) {
      ends.push_back(end);
      return lane;
    }
  }
  return std::nullopt;
}

size_t Lanes::cover(model::Time end) {
  const auto lane = std::ranges::min_element(open_ends_, {}, [](const auto& ends) { return ends.front(); });
  lane->front() = std::max(lane->front(), end);
  return lane - open_ends_.begin();
}

}  // namespace clprof::exports
