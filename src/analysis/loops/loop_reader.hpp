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

  // `least_share` is as for `find_loops`.
  LoopReader(ContextTree& tree, Client& client, double least_share)
      : tree_(tree), client_(client), least_share_(least_share) {}

  void add(const model::Launch& launch);
  void finish(bool is_whole);

 private:
  void pass_on(Event event);
  void choose_witnesses();
  bool is_witness(const Event& event) const;
  void search(bool is_whole);

  ContextTree& tree_;
  Client& client_;
  double least_share_;
  model::PerIndex<const Context*> of_site_;
  std::map<std::pair<const Context*, const model::Site*>, const Context*> of_range_;
  std::vector<model::Launch> new_ranges_;  // that have had no launch yet
  uint64_t last_call_ = 0;
  std::deque<Event> held_;
  std::optional<uint32_t> only_thread_;
  bool needs_stack_ = false;
  std::optional<Profile> profile_;
  std::vector<Loop> loops_;
};

}  // namespace clprof::analysis
