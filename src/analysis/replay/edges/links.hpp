// The edges between processes: where one could not go on until another had come.
#pragma once

#include "model/timeline.hpp"

namespace clprof::analysis {

using model::Time;

// One end of such an edge. The parts of an exchange post their times at a port, and receive the latest.
struct Link {
  const model::Process* process = nullptr;
  Time time = 0;  // of a post, or just before the end of the call that receives, or just before a launch
  Time command = model::kNoTime;  // the start of the kernel that it belongs to, if it is on a device
  Time met = 0;                   // when the last part came, by this process's clock
  Time skew = 0;                  // how far that clock is ahead of the port's
  Time waited = 0;                // of a post: for how long another rank had waited for it
  uint32_t port = 0;
  uint32_t thread = 0;
  uint32_t last = 0;  // the index of the process that came last
  uint16_t parts = 1;
  bool is_post = false;
  bool is_of_process = false;  // a post of its end, or a receive before its start
};

// No rank leaves these before the last has come. One may wait only for its neighbours, or for the file.
bool holds_all(const model::Collective& collective);

// Matches collectives and messages across the ranks.
class Links final : public model::Visitor {
 public:
  // Is told how long one rank's part in a collective waited for another rank.
  using OnWait = std::function<void(const model::Collective& part, Time wait)>;

  void host_call(const model::HostCall& call) override;

  // Call once, after the reading.
  void match(model::Timeline& timeline, const OnWait& on_wait = {});
  // A process that starts after another has ended is taken to follow it, as in a script.
  void chain(std::vector<const model::Process*> processes);

  // Hands over the links that lie before a position, in order. None may be added after that.
  void drain_before(const model::Position& limit, auto&& visit) {
    if (links_.size() != 0)
      links_.drain_while([&](const model::Position& each) { return each < limit; }, visit);
  }

 private:
  // A thread or a kernel comes to an exchange, and leaves it.
  struct Part {
    const model::Process* process = nullptr;
    uint32_t thread = 0;
    Time came = 0;
    Time left = model::kNoTime;  // if nothing waited for it
    Time launched = model::kNoTime;
    Time waited_from = model::kNoTime;  // if it began a request, and waited for that in a later call

    Time waits_from() const { return waited_from != model::kNoTime ? waited_from : came; }
    // Before this one left. `all` are in order of arrival, and include it.
    const Part& last_to_come(std::span<const Part> all) const {
      return *std::prev(std::ranges::upper_bound(all, std::max(left, came), {}, &Part::came));
    }
  };
  struct Where {
    model::Position operator()(const Link& link) const {
      return model::kByGroup(link.process, link.time, !link.is_post);
    }
  };

  static Part part_of(const model::Collective& collective);
  static Part part_of(const model::Message& message);
  void add(const Part& part, Link link, bool is_post);
  void meet(std::span<const Part> parts, const std::function<void(size_t, Time)>& on_wait);
  void follow(const Part& waiting, const Part& awaited);
  void follow_progress(const Part& waiting, const Part& peer);
  void match_collective(std::span<model::Collective> all, const OnWait& on_wait);
  void match_messages(model::Timeline& timeline);

  ExternalSorter<Link, Where> links_{4 << 20};
  std::array<std::vector<Part>, 2> unnumbered_;  // MPI_Init and MPI_Finalize
  uint32_t ports_ = 0;
};

}  // namespace clprof::analysis
