// How long the commands that sampling left out can have taken at the most.
#pragma once

#include <deque>
#include <map>

#include "model/events.hpp"

namespace clprof::analysis {

// The spans of time in which some untimed commands must have run, by their length.
class Room {
 public:
  void add(model::Time span);
  // The most by which those commands together can have exceeded `cap` each.
  double beyond(double cap) const;
  double total() const { return beyond(0); }

 private:
  struct Octave {
    double spans = 0;
    double time = 0;
    double longest = 0;
  };
  std::map<int, Octave> octaves_;
};

// An untimed command starts after its call, and after the timed command before it on an in-order queue. It
// ends before the next timed one starts, and before a wait for its queue returns.
class RoomFinder {
 public:
  void untimed(const model::Command& command, Room& room);
  void timed(const model::Command& command);
  void host_call(const model::HostCall& call);
  // Nothing is known of when these ran, but that it was before the detail.
  void overwritten(const model::Queue& queue, Room& room);
  // What is still open may have run until its process ended.
  void finish();
  // For all of a queue's untimed commands together.
  double room_on(const model::Queue& queue) { return queues_[&queue].room; }

 private:
  struct Waiting {
    model::Time call_start;
    model::Time call_end;
    model::Time done_by;
    Room* room;
  };
  struct QueueState {
    std::deque<Waiting> waiting;
    model::Time last_call_end = 0;  // of the latest timed command
    model::Time last_end = 0;
    double room = 0;
  };

  void drained(const model::Queue& queue, model::Time asked, model::Time answered);
  static void settle(const model::Queue& queue, QueueState& state, model::Time called_before,
                     model::Time done_by);

  std::map<const model::Queue*, QueueState> queues_;
};

}  // namespace clprof::analysis
