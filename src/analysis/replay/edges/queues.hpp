// The device's side of one process's graph: when each command could start, and why.
#pragma once

#include <unordered_map>

#include "analysis/replay/edges/track.hpp"

namespace clprof::analysis {

class Queues {
 public:
  struct State;
  // The end of a command, for an edge to start from.
  struct End {
    uint64_t command = 0;  // counted from 1; zero if there is none
    Time time = 0;
    State* queue = nullptr;
    const model::Site* site = nullptr;

    explicit operator bool() const { return command != 0; }
  };
  struct State {
    Slot slot = 0;
    End last;               // to end
    std::deque<End> ahead;  // those that had not ended at the latest launch, and one more
    bool is_unjoined = false;
  };
  // Where a thread stands when it hands a command over.
  struct Launcher {
    Slot slot = 0;
    Time time = 0;
  };

  // Edges reach back to no more than `reach` commands.
  Queues(Track& track, size_t reach);

  // The next launch with this call waits for that one.
  void list(const model::Wait& wait) { listed_.push_back(wait); }
  // For the kernel that starts at `link.command`.
  void expect(const Link& link) { links_.push_back(link); }
  // There is no launcher if the input lacks the call.
  End add(const model::Launch& launch, const std::optional<Launcher>& launcher, const std::string* ranges);

  // These may find nothing.
  End end_of(const model::Wait& wait);
  // The last to end by then, in one queue or in any.
  static End ended_by(Time time, const State& queue);
  End ended_by(Time time) const;
  // How many of the commands that have been launched end later.
  size_t backlog_at(Time time) const;
  bool can_reach(const End& end) const {
    return end && (end.command == end.queue->last.command || commands_ - end.command < reach_);
  }

  // Adds an edge from the end of a command.
  void await(const End& end, Edge edge, const LabelKey& key);
  // Returns a slot that stands for the end of all commands so far.
  Slot join_all();
  const End& latest() const { return latest_; }

 private:
  struct Launched {
    uint64_t call = 0;
    End end;
  };

  State& state_of(const model::Queue& queue);
  void find_awaited(const model::Launch& launch);
  void infer_awaited(Time ready, Time start, const State* own);
  void add_start(const model::Launch& launch, const std::optional<Launcher>& launcher, State* after,
                 Slot slot, Time start);
  Time meet(Slot slot, Time came, Time start, Time end);
  End remember(const model::Launch& launch, State& queue, Time end);

  Track& track_;
  size_t reach_;
  Slot spare_ = track_.new_slot();
  Slot all_ = track_.new_slot();
  Time all_end_ = 0;
  uint64_t commands_ = 0;
  End latest_;
  bool was_small_ = false;  // the latest command was a small copy
  std::unordered_map<const model::Queue*, State> states_;
  std::vector<std::pair<const model::Queue*, State*>> recent_;  // the latest first
  std::vector<State*> unjoined_;
  std::vector<Launched> by_call_;  // the latest with the same low bits
  std::vector<model::Wait> listed_;
  std::vector<End> awaited_;
  bool lacks_awaited_ =
      false;  // the launch also waits for something that is no command, such as a user event
  std::vector<Link> links_;
};

}  // namespace clprof::analysis
