#pragma once

#include <unordered_set>

#include "export/timelines/timeline.hpp"
#include "model/timeline.hpp"

namespace clprof::exports::timeline {

// An arrow from each call to its commands, and one for each dependency. It gives each slice its ends of them,
// as the slices come by in order of start. A filter may have left out the slice that an arrow comes from, so
// a head is drawn only if its tail was.
class Arrows {
 public:
  explicit Arrows(const model::Model& model) : processes_(model.processes.size()) {}

  // These come in any order, before the slices. A barrier's wait is also that of the work behind it, which
  // gets the arrow. Viewers drop one that runs back in time.
  void add(const model::Dependency& dependency) {
    const model::Dependency::Side &waiting = dependency.waiting, &awaited = dependency.awaited;
    if (waiting.site->kind == model::Kind::marker || awaited.start >= waiting.start) return;
    wait_ends_.add({awaited.site, awaited.start, next_wait_, true});
    wait_ends_.add({waiting.site, waiting.start, next_wait_++, false});
  }

  // `launches` are all those that were made when the call began. Where the clocks disagree and a command
  // starts before its call, the arrow is turned round.
  const ArrowEnds& of(const model::HostCall& call, std::span<const model::Launch> launches) {
    ends_.clear();
    for (const model::Launch& launch : launches) {
      if (call.id != 0 && launch.call == call.id && launch.site->process == call.site->process)
        add_end(ends_.launches, id_of(launch), launch.start() >= launch.called);
    }
    if (!log::is_command(call.site->kind)) add_waits(*call.site, call.start);
    return ends_;
  }

  const ArrowEnds& of(const model::Command& command) {
    ends_.clear();
    if (command.launch != 0) add_end(ends_.launches, id_of(command), command.start < command.call_start);
    add_waits(*command.site, command.start);
    return ends_;
  }

 private:
  struct WaitEnd {
    const model::Site* site;
    model::Time start;
    uint64_t id;
    bool is_tail;
  };
  struct Start {
    model::Time operator()(const WaitEnd& end) const { return end.start; }
  };

  uint64_t id_of(const auto& command) const {
    return command.id * processes_ + command.site->process->index + 1;
  }

  void add_end(ArrowEnds::Ids& ids, uint64_t id, bool is_tail) {
    if (is_tail ? begun_.insert(id).second : begun_.erase(id) != 0)
      (is_tail ? ids.tails : ids.heads).push_back(id);
  }

  void add_waits(const model::Site& site, model::Time start) {
    std::erase_if(due_, [&](const WaitEnd& end) { return end.start < start; });
    wait_ends_.drain_while([&](model::Time time) { return time <= start; },
                           [&](const WaitEnd& end) { due_.push_back(end); });
    std::erase_if(due_, [&](const WaitEnd& end) {
      if (end.site != &site || end.start != start) return false;
      add_end(ends_.waits, end.id, end.is_tail);
      return true;
    });
  }

  uint64_t processes_;
  uint64_t next_wait_ = uint64_t{1} << 48;  // clear of the launches' ids
  // The timeline has a dependency only at its head, and the tail is drawn first.
  ExternalSorter<WaitEnd, Start> wait_ends_{4 << 20};
  std::vector<WaitEnd> due_;
  std::unordered_set<uint64_t> begun_;
  ArrowEnds ends_;
};

}  // namespace clprof::exports::timeline
