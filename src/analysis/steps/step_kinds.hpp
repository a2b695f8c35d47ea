#pragma once

#include "analysis/loops/context_tree.hpp"
#include "analysis/steps/step_table.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// Steps are of one kind if the same statements of their loop launched something.
class StepKinds {
 public:
  // To the step that is open.
  void add(const Context& branch);
  // Returns that step's kind.
  uint32_t close();
  // Says how each kind differs from the first.
  void describe(std::vector<StepKind>& kinds) const;

 private:
  using Branches = std::vector<const Context*>;

  model::PerIndex<uint64_t> last_step_of_;
  uint64_t step_ = 1;
  Branches open_;
  std::vector<Branches> known_;
};

}  // namespace clprof::analysis
