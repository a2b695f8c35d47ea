// The host's side of one process's graph: each thread's calls, and what they waited for.
#pragma once

#include "analysis/replay/edges/host_code.hpp"

namespace clprof::analysis {

// Is shown the process's events in order of time.
class Threads {
 public:
  Threads(const Track& track, const GraphOptions& options, size_t reach, std::vector<Mark> marks);
  Threads(const Threads&) = delete;

  void take(const model::Launch& launch);
  void take(const model::HostCall& call);
  void take(const model::Wait& wait);
  void take(const model::HostSample& sample);
  void take(const Link& link);
  // Returns when the process ended.
  Time finish();

  const Track::Usual& usual() const { return track_.usual; }

 private:
  using End = Queues::End;

  struct Thread : Strand {
    model::HostCall open;  // a call whose edges are still to come; it has no site if there is none
    std::vector<End> awaited;
    bool lacks_awaited = false;  // the input does not name all that the open call waits for
    std::vector<Link> receives;
    Queues::State* queue = nullptr;         // of its latest launch
    uint64_t launch = 0;                    // the id of that call
    const model::Site* previous = nullptr;  // the call before its latest
    uint64_t calls_in_a_row = 0;            // with none of another thread's between them
    bool was_handed_turn = false;           // before the first of those
  };

  Thread& thread_of(uint32_t id, const model::Site* site = nullptr);
  void begin(Time first_event);
  void reach(Time time);
  void enter(Thread& thread, Time time, const model::Site* site);
  bool waited_for(const Thread& thread, const Thread& other, Time until) const;
  void hand_over(Thread& thread, Time time, const model::Site* site);
  End find_hidden_wait(const model::Site& site, Time start, Time end) const;
  void add_call(Thread& thread, const model::Site& site, Time end);
  void close(Thread& thread);
  void take_poll(Thread& thread, const model::Wait& poll);

  Track track_;
  const GraphOptions& options_;
  Slot origin_ = track_.new_slot();  // it stays at the start of the run
  Slot unused_ = track_.new_slot();
  Queues queues_;
  HostCode code_;
  std::deque<Thread> threads_;
  std::unordered_map<uint32_t, Thread*> by_id_;
  std::pair<uint32_t, Thread*> latest_id_;
  std::vector<Thread*> recent_;  // that have made calls, the latest first
  std::vector<Thread*> in_calls_;
  bool has_begun_ = false;
  Time last_range_end_ = 0;
  std::vector<Link> at_end_;
};

}  // namespace clprof::analysis
