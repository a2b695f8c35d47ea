#pragma once

#include "analysis/host/coverage.hpp"
#include "analysis/host/running.hpp"
#include "model/timeline.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {

struct StackTime {
  const model::HostStack* stack = nullptr;
  StateTimes states;
  Time idle = 0;  // the part in which no command of its process ran
  uint64_t samples = 0;

  Time total() const { return states.total(); }
  // For a stack with no frames.
  std::string_view name() const {
    const model::ThreadState state = states.most_common();
    if (!is_held(state)) return symbols::is_native(*stack->process) ? "(no stack)" : "(no Python stack)";
    return state == model::ThreadState::stopped ? "(stopped)" : "(waiting for a processor)";
  }
};

// The host's wall time by sampled stack, added over threads. The time in which a thread was held is no
// line's, so it goes to a stack with no frames, which lasts as long as this object.
class StackTimes {
 public:
  static constexpr model::Streams kStreams = model::kCommands | model::kSamples;
  static model::Streams streams_for(const model::Model& model) {
    return model.host_stacks.empty() ? 0 : kStreams;
  }

  StackTimes(const model::Model& model, model::Timeline& timeline)
      : times_(model.host_stacks.size()), stacks_(times_.size()) {
    if (times_.empty()) return;
    timeline.play<kStreams>("Adding up", [this](const auto& event) { take(event); });
    const std::vector<Time> busy = busy_.answers(times_.size());
    for (size_t i = 0; i < times_.size(); ++i)
      times_[i].idle = std::max<Time>(times_[i].total() - busy[i], 0);
    std::erase_if(times_, [](const StackTime& each) { return each.total() == 0; });
  }

  const std::vector<StackTime>& all() const { return times_; }
  // When a process's first sample began, or kNoTime.
  Time sampled_from(const model::Process& process) const {
    const auto found = sampled_from_.find(&process);
    return found != sampled_from_.end() ? found->second : model::kNoTime;
  }

 private:
  void take(const model::Command& command) {
    busy_.cover(*command.site->process, command.start, command.end());
  }

  void take(const model::HostSample& sample) {
    if (!sample.counts() || sample.stack->index >= stacks_) return;
    if (sample.stack->process->is_traced && !sample.stack->innermost) return;
    sampled_from_.try_emplace(sample.stack->process, sample.start);
    const model::HostStack& stack = is_held(sample.state) ? stack_of_held(sample) : *sample.stack;
    StackTime& time = times_[stack.index];
    time.stack = &stack;
    time.states.add(sample.state, sample.end - sample.start);
    time.samples += sample.looks;
    busy_.ask(sample, stack.index);
  }

  const model::HostStack& stack_of_held(const model::HostSample& sample) {
    const model::Process* const process = sample.stack->process;
    const auto [entry, is_new] =
        held_.try_emplace({process, sample.state}, model::HostStack{times_.size(), process});
    if (is_new) times_.emplace_back();
    return entry->second;
  }

  std::vector<StackTime> times_;
  size_t stacks_;  // of the model
  std::map<std::pair<const model::Process*, model::ThreadState>, model::HostStack> held_;
  std::map<const model::Process*, Time> sampled_from_;
  Coverage busy_;
};

}  // namespace clprof::analysis
