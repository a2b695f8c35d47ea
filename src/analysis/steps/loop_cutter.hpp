#pragma once

#include "analysis/loops/loop_meter.hpp"
#include "analysis/steps/step_kinds.hpp"

namespace clprof::analysis {

// Measures the nest of loops, and cuts the steps where they follow from it.
class LoopCutter final : public LoopReader::Client {
 public:
  // With no table it only measures. `line` is the user's choice of "file:line", or empty.
  LoopCutter(StepTable* table, std::string line) : table_(table), line_(std::move(line)) {}

  void begin(const std::vector<Loop>& outermost, const Profile& profile) override;
  void take(const LoopReader::Event& event) override;
  // Call before the table is finished. Returns how the steps were found, or why none were.
  std::string close(bool is_whole);
  // And after it, for the loops and the kinds of step.
  void describe(Steps& steps) const;

 private:
  void choose_line(const std::vector<Loop>& outermost, const Profile& profile);
  void follow_optimizer(const LoopReader::Event& event, bool is_inside);
  void follow_line(const Context& event, bool begins, const Launch& launch);
  void begin_step(const Launch& launch);
  bool is_on_line(const Context& context) const;

  StepTable* table_;
  std::string line_;
  std::string basis_;
  std::optional<LoopMeter> meter_;
  std::deque<Follower> followers_;
  const Follower* latest_ = nullptr;  // that began the open step
  StepKinds kinds_;
  bool ends_with_option_ = false;

  const Context* optimizer_ = nullptr;
  Time optimizer_end_ = model::kNoTime;  // in the open step

  std::string doubt_;             // why the line gives no steps
  bool is_by_statement_ = false;  // the line is no loop's header
  model::PerIndex<const Context*> statement_of_;
  const Context* statement_ = nullptr;
};

}  // namespace clprof::analysis
