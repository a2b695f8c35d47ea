#pragma once

#include "analysis/host/coverage.hpp"
#include "analysis/host/running.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

struct StackTime {
  const model::HostStack* stack = nullptr;
  StateTimes states;
  Time idle = 0;  // the part in which no command of its process ran
  // Helper threads take turns, so their samples cannot be told from their time.
  Time helpers_time = 0;
  uint64_t helpers_samples = 0;

  Time total() const { return states.total(); }
  uint64_t samples() const { return samples_in(total() - helpers_time, *stack->process) + helpers_samples; }
};

// The host's wall time by sampled stack, added over threads.
class StackTimes final : public model::Visitor {
 public:
  explicit StackTimes(const model::Model& model) : times_(model.host_stacks.size()) {}

  void command(const model::Command& command) override {
    if (command.status == model::Status::ok && !times_.empty())
      busy_.cover(*command.site->process, command.start, command.end());
  }

  void host_sample(const model::HostSample& sample) override {
    if (!sample.counts() || sample.stack->index >= times_.size()) return;
    if (sample.stack->process->is_traced && !sample.stack->innermost) return;
    StackTime& time = times_[sample.stack->index];
    time.stack = sample.stack;
    time.states.add(sample.state, sample.end - sample.start);
    if (!sample.is_of_driving_thread() && !sample.stack->process->is_traced) {
      time.helpers_time = saturating_add(time.helpers_time, sample.end - sample.start);
      ++time.helpers_samples;
    }
    busy_.ask(sample, sample.stack->index);
  }

  // Call once.
  std::vector<StackTime> result() {
    const std::vector<Time> busy = busy_.answers(times_.size());
    for (size_t i = 0; i < times_.size(); ++i)
      times_[i].idle = std::max<Time>(times_[i].total() - busy[i], 0);
    std::erase_if(times_, [](const StackTime& each) { return each.total() == 0; });
    return std::move(times_);
  }

 private:
  std::vector<StackTime> times_;
  Coverage busy_;
};

}  // namespace clprof::analysis
