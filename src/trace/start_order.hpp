#pragma once

#include "support/external_sorter.hpp"
#include "support/progress.hpp"
#include "trace/model.hpp"

namespace clprof::trace {

// Gathers commands, then gives them back by start. Those with no start come last, in the order of their
// calls.
class StartOrder final : public Visitor {
 public:
  void command(const Command& command) override { sorter_.add(command); }

  void drain(auto&& visit) {
    Progress progress("Writing", sorter_.size());
    sorter_.drain([&](const Command& command) {
      visit(command);
      progress.advance(1);
    });
  }

 private:
  struct Key {
    std::pair<Time, Time> operator()(const Command& command) const {
      return {command.start, command.call_start};
    }
  };
  ExternalSorter<Command, Key> sorter_;
};

}  // namespace clprof::trace
