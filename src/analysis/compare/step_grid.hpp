// Says which step a launch or an instant belongs to.
#pragma once

#include <span>

#include "analysis/steps/step_table.hpp"

namespace clprof::analysis {

// It covers the steps after warm-up, in the batches that `find_steps` made rows of.
class StepGrid {
 public:
  explicit StepGrid(const Steps& steps)
      : count_(steps.count - steps.warm_up), last_launch_(steps.last_launch) {
    for (const StepRow& row : std::span(steps.rows).subspan(steps.warm_up)) {
      batch_size_ = std::max(batch_size_, row.steps());
      calls_.push_back(row.called);
      starts_.push_back(row.start);
      end_ = row.start + row.wall;
    }
    // A step with no launches has its end for a call, and the next step's first launch may come before that.
    for (size_t i = calls_.size(); i > 1; --i) calls_[i - 2] = std::min(calls_[i - 2], calls_[i - 1]);
  }

  bool is_empty() const { return count_ == 0; }
  // These two add nothing for what is outside the steps.
  void add_command(const model::Command& command, Series& steps) const {
    const Time called = command.call_start != model::kNoTime ? command.call_start : command.start;
    // A host that runs ahead launches what follows the loop before the last step has ended.
    if (last_launch_.site && command.site->process == last_launch_.site->process &&
        called > last_launch_.called)
      return;
    add(calls_, called, command.duration, steps);
  }
  void add_spent_at(Time start, Time duration, Series& steps) const { add(starts_, start, duration, steps); }

 private:
  void add(const std::vector<Time>& bounds, Time time, Time duration, Series& steps) const {
    if (is_empty() || time < bounds.front() || time >= end_) return;
    if (steps.count() == 0) steps = {count_, batch_size_};
    steps.add_to(std::ranges::upper_bound(bounds, time) - bounds.begin() - 1, static_cast<double>(duration));
  }

  uint64_t count_;
  Launch last_launch_;
  uint64_t batch_size_ = 1;
  std::vector<Time> calls_, starts_;  // of each batch
  Time end_ = 0;
};

}  // namespace clprof::analysis
