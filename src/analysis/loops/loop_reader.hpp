#pragma once

#include <functional>

#include "analysis/loops/nest.hpp"
#include "model/timeline.hpp"

namespace clprof::analysis {

// Places one process's launches in the context tree. It holds the first of them back until it has found the
// loops in them, and then hands all of them on.
class LoopReader {
 public:
  static constexpr size_t kEventsSearched = 750'000;

  struct Event {
    model::Launch launch;  // or a wait, a build or a range
    // Null if it does not show where the loops are: it is another thread's, or of the backward pass or a
    // graph.
    const Context* context = nullptr;
  };
  class Client {
   public:
    virtual ~Client() = default;
    virtual void begin(const std::vector<Loop>& outermost, const Profile& profile) = 0;
    virtual void take(const Event& event) = 0;
  };

  // `is_thorough` is for a user who names a line: it finds even the smallest loops, and always goes by the
  // stacks.
  LoopReader(ContextTree& tree, Client& client, bool is_thorough)
      : tree_(tree), client_(client), is_thorough_(is_thorough) {}

  void add(const model::Launch& launch);
  void finish(bool is_whole);

 private:
  void pass_on(Event event);
  void choose_witnesses();
  const Context* witnessed(const Event& event);
  // Returns the loop that holds most of the commands, if there is one.
  const Loop* find_loops_in_held(bool is_whole);
  void search(bool is_whole);

  ContextTree& tree_;
  Client& client_;
  bool is_thorough_;
  model::PerIndex<const Context*> of_site_;
  std::map<std::pair<const Context*, const model::Site*>, const Context*> of_range_;
  std::vector<model::Launch> new_ranges_;  // that have had no launch yet
  uint64_t last_call_ = 0;
  std::deque<Event> held_;
  std::optional<uint32_t> only_thread_;
  bool needs_stack_ = false;
  bool goes_by_names_ = false;
  model::PerIndex<const Context*> by_name_;
  std::optional<Profile> profile_;
  std::vector<Loop> loops_;
};

}  // namespace clprof::analysis
