#pragma once

#include "export/stacks/stack_totals.hpp"
#include "report/page_data.hpp"

namespace clprof::report {

// Device time as a tree of call paths, each of which ends in a command; or the host's time, by its samples.
class Flame final : public exports::StackTotals {
 public:
  // Given a timeline, it shows the host. Otherwise, show it the run.
  Flame(const model::Model& model, size_t bytes, model::Timeline* timeline)
      : StackTotals(model, timeline != nullptr, timeline), bytes_(bytes) {}

  // Returns what was left out.
  Omissions finish() override;
  // After `finish`: the widest nodes, each after its parent. The first is the root.
  Json take() { return std::move(nodes_); }

 private:
  size_t bytes_;
  Json nodes_;
};

}  // namespace clprof::report
