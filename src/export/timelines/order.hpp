#pragma once

#include <tuple>

#include "export/timelines/timeline.hpp"
#include "support/external_sorter.hpp"
#include "support/progress.hpp"

namespace clprof::exports::timeline {

// A command, or a host call in the fields that the two share.
struct Event {
  model::Command command;
  Arrows incoming;
  Arrows outgoing;
  int32_t error = 0;
  bool is_on_host = false;
  bool is_unfinished = false;
};

// Ties calls to their commands, and gives all back in order of start, in bounded memory. A call must list
// its arrows, and a graph launch's commands come long after it, so events are first sorted by call.
class Order {
 public:
  void add(const Event& event) { event.command.call_id == 0 ? by_start_.add(event) : by_call_.add(event); }

  void drain(auto&& visit) {
    Progress progress("Writing", by_start_.size() + 2 * by_call_.size());
    by_call_.drain([&](const Event& event) {
      link(event);
      progress.advance(1);
    });
    release_call();
    by_start_.drain([&](const Event& event) {
      visit(event);
      progress.advance(1);
    });
  }

 private:
  struct CallKey {
    std::tuple<size_t, uint64_t, bool, model::Time> operator()(const Event& event) const {
      const model::Command& command = event.command;
      return {command.site->process->index, command.call_id, !event.is_on_host, command.start};
    }
  };
  // An outer range precedes what it holds. A command of no duration precedes one that would take its lane.
  struct StartKey {
    std::tuple<model::Time, bool, model::Time> operator()(const Event& event) const {
      const model::Command& command = event.command;
      return {command.start, !event.is_on_host, event.is_on_host ? -command.duration : command.duration};
    }
  };

  void link(Event event) {
    const model::Command& command = event.command;
    if (event.is_on_host) {
      release_call();
      event.incoming = event.outgoing = {next_arrow_, next_arrow_};
      call_ = event;
      return;
    }
    if (call_ && call_->command.call_id == command.call_id &&
        call_->command.site->process == command.site->process) {
      const Arrows arrow{next_arrow_, next_arrow_ + 1};
      call_->outgoing.end = ++next_arrow_;
      // Viewers drop an arrow that runs back in time, so where the clocks disagree it is turned round.
      const bool is_early = command.start < call_->command.start;
      if (is_early) call_->incoming.end = call_->outgoing.first = next_arrow_;
      (is_early ? event.outgoing : event.incoming) = arrow;
    }
    by_start_.add(event);
  }

  void release_call() {
    if (call_) by_start_.add(*call_);
    call_.reset();
  }

  ExternalSorter<Event, CallKey> by_call_;
  ExternalSorter<Event, StartKey> by_start_;
  std::optional<Event> call_;  // whose commands are passing
  uint64_t next_arrow_ = 1;
};

}  // namespace clprof::exports::timeline
