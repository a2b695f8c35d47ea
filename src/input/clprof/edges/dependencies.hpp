#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "input/uses_model.hpp"

namespace clprof::input {

// Gives the waits of launches their times.
//
// Markers and barriers do no work themselves. A wait for one is a wait for the work before it, and a wait by
// one holds up the work after it.
class Dependencies {
 public:
  // A command that ended more than so many commands ago is forgotten, and a wait for it with it.
  static constexpr size_t kMostRemembered = 1 << 16;

  explicit Dependencies(Visitor& visitor) : visitor_(visitor) {}

  // These take all of a process, in its log's order. A launch comes after its waits.
  void wait(const Wait& wait);
  void host_call(const HostCall& call);
  void command(const Command& command);
  void finish();

 private:
  // One wait is over when the last of these calls' commands has ended.
  struct Awaited {
    std::vector<uint64_t> calls;
    uint64_t marker = 0;  // that stands for them
  };
  using Group = std::shared_ptr<const Awaited>;

  struct QueueState {
    std::vector<uint64_t> latest;  // the work that no other work of the queue is known to follow
    std::vector<Group> waits;      // of its next command, by the markers before it
  };

  struct Call {
    Dependency::Side times;  // no site until they are known; of several commands, the last to end
    bool is_in_flight = true;
    std::vector<Group> waits;
    Group stands_for;  // if it is a marker
  };

  struct Finished {
    Dependency::Side waiting;
    std::vector<Group> waits;
    uint64_t due;  // in commands
  };

  static std::vector<uint64_t> all_before(const QueueState& queue);
  void add_marker(uint64_t id, const Site& site, Call& call);
  void end(uint64_t id, Call& call);
  bool is_known(const Finished& finished) const;
  void show(const Finished& finished);

  Visitor& visitor_;
  std::vector<Group> listed_;  // of the launch that comes next
  std::unordered_map<const Queue*, QueueState> queues_;
  std::unordered_map<uint64_t, Call> calls_;
  std::deque<uint64_t> ended_;
  std::deque<Finished> finished_;
  uint64_t commands_ = 0;
};

}  // namespace clprof::input
