#pragma once

#include "input/clprof/joiner.hpp"
#include "input/clprof/log_memory.hpp"

namespace clprof::input {

// Puts the events of a log, finished or live, on the run's axis, and shows them to a visitor.
class Resolver : public LogJoiner::Receiver {
 public:
  void host_call(HostCall& call) override {
    shift(call.start, call.end);
    visitor_->host_call(call);
    memory_.host_call(call);
  }
  void host_sample(HostSample& sample) override {
    shift(sample.start, sample.still_until, sample.end);
    visitor_->host_sample(sample);
  }
  void overwritten(Overwritten& totals, const LogDefinitions::QueueState* queue) override {
    if (queue && queue->clock->stamps.are_placeholders())
      totals.commands[static_cast<size_t>(Status::invalid)] +=
          std::exchange(totals.commands[static_cast<size_t>(Status::ok)], 0);
    visitor_->overwritten(totals);
  }
  void record(const log::Entry& entry) override { memory_.record(entry); }

 protected:
  Resolver(LogDefinitions& definitions, LogMemory::Order order)
      : process_(definitions.process()),
        memory_(definitions, order, [this](const MemoryChange& change) { visitor_->memory(change); }) {}

  // Gives a command its times by its clock's present fit, in a process that has lived so long.
  void place(Command& command, const log::DeviceTimes& times, LogDefinitions::QueueState& queue,
             Time lifetime) const {
    if (command.status == Status::ok &&
        (!are_possible(times, lifetime) || queue.clock->stamps.are_placeholders()))
      command.status = Status::invalid;
    if (command.status == Status::ok) queue.placer.place(command, times, queue.clock->fit);
    shift(command.call_start, command.call_end, command.queued, command.submit, command.start);
  }

  const Process& process_;
  Visitor* visitor_ = nullptr;
  LogMemory memory_;

 private:
  void shift(auto&... times) const {
    if (process_.start != 0) ((times += times != kNoTime ? process_.start : 0), ...);
  }
};

}  // namespace clprof::input
