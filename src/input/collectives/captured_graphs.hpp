#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "input/imported/records.hpp"

namespace clprof::input {

// The graphs whose captures are in an imported file. PyTorch describes a collective only when it is captured,
// and nothing names the capture that a replay is of, so that is found by what the graph holds.
class CapturedGraphs {
 public:
  using Collectives = std::vector<const CollectiveFacts*>;

  void begin() { open_ = Capture{.overlaps_another = open_.has_value()}; }
  // `collective` is null for a kernel that computes.
  void add_kernel(const CollectiveFacts* collective) {
    if (!open_) return;
    ++open_->kernels;
    if (collective) open_->collectives.push_back(collective);
  }
  void end() {
    const std::optional<Capture> capture = std::exchange(open_, std::nullopt);
    if (!capture || capture->collectives.empty()) return;
    const Collectives& all = capture->collectives;
    Collectives& known = by_size_.try_emplace({capture->kernels, all.size()}, all).first->second;
    // Only the collectives of one group are sure to run in the order of their capture.
    const bool is_in_order = std::ranges::all_of(all, [&](const CollectiveFacts* each) {
      return each->group == all.front()->group && each->members == all.front()->members;
    });
    if (known != all || !is_in_order || capture->overlaps_another) known.clear();
  }

  // The collectives of the graph of that size, in order. Empty if there is none, or if several differ, as
  // when a server captures one for each batch size.
  std::span<const CollectiveFacts* const> find(size_t kernels, size_t collectives) const {
    const auto found = by_size_.find({kernels, collectives});
    if (found == by_size_.end()) return {};
    return found->second;
  }

 private:
  struct Capture {
    size_t kernels = 0;
    Collectives collectives;
    bool overlaps_another = false;
  };

  std::optional<Capture> open_;
  std::map<std::pair<size_t, size_t>, Collectives> by_size_;
};

}  // namespace clprof::input
