#include "analysis/advice/call_order.hpp"

namespace clprof::analysis {

CallOrder::CallOrder(const Labels& labels) {
  for (uint32_t number = 1; number < labels.size(); ++number) {
    const Label& label = labels[number];
    if (label.role != Role::host || label.stage != Stage::steady || !label.site || !label.after) continue;
    neighbours_[kOn][label.after][label.site] += static_cast<double>(label.count);
    neighbours_[kBack][label.site][label.after] += static_cast<double>(label.count);
  }
  for (auto& of_direction : neighbours_) {
    for (auto& [site, shares] : of_direction) {
      double calls = 0;
      for (const auto& [neighbour, count] : shares) calls += count;
      for (auto& [neighbour, count] : shares) count /= calls;
    }
  }
}

// One site may be in several places of the program, so its calls divide among its neighbours.
CallOrder::Ways CallOrder::follow(const model::Site& from, Direction direction, const Test& may_pass,
                                  const Test& is_end) const {
  constexpr int kMostBetween = 10;
  constexpr double kLeastShare = 0.01;
  Ways ways;
  Shares here{{&from, 1}};
  for (int step = 0; step <= kMostBetween && !here.empty(); ++step) {
    Shares next;
    for (const auto& [site, share] : std::exchange(here, {})) {
      const auto found = neighbours_[direction].find(site);
      if (found == neighbours_[direction].end()) continue;
      for (const auto& [neighbour, part] : found->second) next[neighbour] += share * part;
    }
    for (const auto& [site, share] : next) {
      if (share < kLeastShare) continue;
      if (is_end(*site)) {
        ways.ends.push_back(site);
        ways.share += share;
      } else if (may_pass(*site)) {
        ways.between.push_back(site);
        here[site] = share;
      }
    }
  }
  return ways;
}

}  // namespace clprof::analysis
