#pragma once

#include "analysis/host/running.hpp"
#include "analysis/ranks.hpp"
#include "model/timeline.hpp"
#include "support/text.hpp"

namespace clprof::analysis {

// The rank that the others wait for.
struct Straggler {
  uint32_t rank = 0;
  Time waited_for = 0;  // in each collective, the longest that another rank waited
  uint64_t collectives = 0;
  const model::Site* site = nullptr;  // of the collective that it held up longest
};

// Names the slowest rank, or with no evidence of one, only the rank that has the most device time.
std::string describe_slowest(const RankSpread& spread, const std::optional<Straggler>& straggler);

// What it did while they waited.
struct Meanwhile {
  Time device_busy = 0;
  RunningTotals host;
  // All that it ran from the job's first collective on, with its device idle and outside MPI. A delay early
  // in a step is only here: by the time that the others wait, its kernels are running.
  RunningTotals host_alone;
  Time time_alone = 0;
};

// The collectives of one name, line and group, added over the ranks.
struct CollectiveRow {
  const model::Site* site = nullptr;
  uint64_t group = 0;
  uint32_t ranks = 0;
  const std::string* members = nullptr;
  const std::string* operation = nullptr;
  uint64_t calls = 0;
  uint64_t bytes = 0;
  Time time = 0;
  Time waiting = 0;  // for a rank that had not come yet

  // For a table.
  std::string name() const {
    return operation ? printable(*operation) + ": " + short_name(*site) : short_name(*site);
  }
  // "all 4 ranks", "ranks 0, 1", or NCCL's id.
  std::string group_name() const;
};

// Matches each collective across the ranks, to find who came last.
class RankWaits final : public model::Visitor {
 public:
  // What `meanwhile` plays. `finish` needs only the meetings.
  static constexpr model::Streams kStreams = model::kCommands | model::kOtherCalls | model::kSamples;

  void collective(const model::Collective& collective) override;

  // Call once, after the reading, and before those below.
  void finish(const model::Trace& trace, model::Timeline& timeline);
  // None unless one rank holds the others up clearly more than any other does.
  const std::optional<Straggler>& straggler() const { return straggler_; }
  Time waited_for(uint32_t rank) const;
  // The most time first.
  std::vector<CollectiveRow> rows() const;
  // Call once, with a timeline that is by group.
  Meanwhile meanwhile(model::Timeline& timeline);

 private:
  // Time in which other ranks waited for this process.
  struct Awaited {
    const model::Process* process;
    Time from;
    Time until;
  };
  struct Start {
    model::Position operator()(const Awaited& each) const { return model::kByGroup(each.process, each.from); }
  };
  struct Blame {
    Time time = 0;
    uint64_t collectives = 0;
    std::map<size_t, Time> by_row;
    std::map<uint32_t, Time> by_thread;
  };

  size_t row_of(const model::Collective& collective);
  void match(std::span<model::Collective> all);

  std::vector<CollectiveRow> rows_;
  std::map<std::tuple<const std::string*, const std::string*, const std::string*, uint32_t, uint64_t>, size_t>
      row_of_;
  std::map<uint32_t, Blame> blames_;  // by rank
  ExternalSorter<Awaited, Start> awaited_{4 << 20};
  Time first_start_ = model::kNoTime;
  std::optional<Straggler> straggler_;
};

}  // namespace clprof::analysis
