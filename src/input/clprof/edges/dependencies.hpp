#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "input/clprof/definitions.hpp"

namespace clprof::input {

// Works out from a log's waits which command each one waited for, and shows the visitor both with their
// times.
//
// Markers, barriers and CUDA's events do no work themselves. A wait for one is a wait for the work before it,
// and a wait by one holds up the work after it. Ids are the log's, of calls.
class Dependencies {
 public:
  // A command that ended more than so many commands ago is forgotten, and a wait for it with it.
  static constexpr size_t kMostRemembered = 1 << 16;

  Dependencies(const LogDefinitions& definitions, Visitor& visitor)
      : definitions_(definitions), visitor_(visitor) {}

  static bool is_barrier(const Site& site) {
    return site.kind == Kind::marker && (*site.name == "barrier" || *site.name == "wait for events");
  }

  // These take all of the log, in its order.
  void record(const log::Entry& entry);
  void host_call(uint64_t id, const HostCall& call);
  void command(uint64_t id, const Command& command);
  void finish();

 private:
  // One wait is over when the last of these calls' commands has ended.
  struct Awaited {
    std::vector<uint64_t> calls;
    uint64_t marker = 0;  // that stands for them
  };
  using Wait = std::shared_ptr<const Awaited>;

  struct QueueState {
    std::vector<uint64_t> latest;  // the work that no other work of the queue is known to follow
    std::vector<Wait> waits;       // of its next command; out of order, of all that come
  };

  struct Call {
    Dependency::Side times;  // no site until they are known; of several commands, the last to end
    bool is_in_flight = true;
    std::vector<Wait> waits;
    Wait stands_for;  // if it is a marker
  };

  struct Finished {
    Dependency::Side waiting;
    std::vector<Wait> waits;
    uint64_t due;  // in commands
  };

  Wait wait_for(uint64_t call) const;
  static std::vector<uint64_t> all_before(const QueueState& queue);
  void add_marker(uint64_t id, const Site& site, Call& call);
  void end(uint64_t id, Call& call);
  bool is_known(const Finished& finished) const;
  void show(const Finished& finished);

  const LogDefinitions& definitions_;
  Visitor& visitor_;
  std::unordered_map<uint32_t, std::vector<uint64_t>> awaited_by_thread_;
  std::unordered_map<uint64_t, Wait> events_;
  std::unordered_map<const Queue*, QueueState> queues_;
  std::unordered_map<uint64_t, Call> calls_;
  std::deque<uint64_t> ended_;
  std::deque<Finished> finished_;
  uint64_t commands_ = 0;
};

}  // namespace clprof::input
