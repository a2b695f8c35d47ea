#pragma once

#include "model/events.hpp"
#include "support/external_sorter.hpp"
#include "support/progress.hpp"

namespace clprof::model {

// Gathers commands, then gives them back by start. Those with no start come last, in the order of their
// calls.
class StartOrder final : public Visitor {
 public:
  void command(const Command& command) override {
    (command.start != kNoTime ? started_ : others_).add(command);
  }

  // For a consumer that can begin early: some or all of those that start before `time`.
  void drain_before(Time time, auto&& visit) { started_.drain_below(std::pair(time, Time{0}), visit); }

  void drain(auto&& visit) {
    Progress progress("Writing", started_.size() + others_.size());
    for (auto* sorter : {&started_, &others_}) {
      sorter->drain([&](const Command& command) {
        visit(command);
        progress.advance(1);
      });
    }
  }

 private:
  struct Key {
    std::pair<Time, Time> operator()(const Command& command) const {
      return {command.start, command.call_start};
    }
  };
  ExternalSorter<Command, Key> started_;
  ExternalSorter<Command, Key> others_;
};

}  // namespace clprof::model
