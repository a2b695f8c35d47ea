// Cuts a run into the passes of its main loop.
#pragma once

#include "analysis/steps/passes.hpp"
#include "analysis/steps/step_table.hpp"
#include "model/trace.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

// The user's word on what makes a step. With none set, it is what the input marks as one, or else it is
// inferred.
struct StepHint {
  std::string range;   // a glob
  std::string kernel;  // a glob
  std::string line;    // "file:line"; the file's folders may be left out

  bool is_empty() const { return range.empty() && kernel.empty() && line.empty(); }
};

// Steps are those of the process with the most commands. A command belongs to the step that launched it.
class StepFinder final : public model::Visitor {
 public:
  StepFinder(const model::Trace& trace, StepHint hint);

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override;

  // Call once. With more steps than `most_rows`, a row stands for several.
  Steps result(size_t most_rows);

 private:
  struct Key {
    std::pair<Time, Time> operator()(const Launch& launch) const { return {launch.called, launch.end}; }
  };
  struct ProcessTally {
    uint64_t commands = 0;
    bool is_sampled = false;
  };

  bool matches_hint(const model::Site& site);
  const model::Process* main_process();
  void drain(const model::Process& process, StepTable& table, auto&& visit);
  // Each returns how it found the steps, or why it found none.
  std::string cut_at_ranges(const model::Process& process, StepTable& table);
  std::string cut_at_launches(const model::Process& process, StepTable& table);
  std::string cut_by_period(const model::Process& process, StepTable& table);

  const model::Trace& trace_;
  StepHint hint_;
  Passes passes_;
  model::PerIndex<bool> matches_;
  model::PerIndex<ProcessTally> processes_;
  ExternalSorter<Launch, Key> launches_{12 << 20};
};

}  // namespace clprof::analysis
