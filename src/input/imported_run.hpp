#pragma once

#include <set>

#include "input/collectives/inferred_groups.hpp"
#include "input/imported/imported_input.hpp"
#include "model/trace.hpp"

namespace clprof::input {

// Makes one run of other profilers' files. They have no id of a run or of a recording, so only their events
// show that one is a copy of another, goes on from another, or has nothing to do with it.
class ImportedRun {
 public:
  explicit ImportedRun(model::OpenedInputs& opened) : opened_(opened) {}

  // The processes of one file.
  void add(std::vector<std::unique_ptr<ImportedInput>> processes);
  // Call once, after the last.
  void finish();

 private:
  void drop(ImportedInput*& input);
  void drop_partial_copies();
  std::vector<ImportedInput*> set_captures_aside();
  void hand_over(std::vector<ImportedInput*> captures);
  void join_windows();
  void drop_clashing_ranks();
  void tell_namesakes_apart();
  void note_runs_in_turn();
  void note_unknown_starts();

  model::OpenedInputs& opened_;  // it owns the inputs
  std::vector<ImportedInput*> inputs_;
  std::set<uint64_t> seen_;
  std::shared_ptr<InferredGroups> groups_ = std::make_shared<InferredGroups>();
};

}  // namespace clprof::input
