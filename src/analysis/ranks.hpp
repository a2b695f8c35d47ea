// The ranks of a parallel job: which are missing, how evenly they are loaded, and how well their clocks
// agree.
#pragma once

#include "analysis/sampling.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

struct MissingRanks {
  std::vector<std::pair<uint32_t, uint32_t>> spans;  // first and last, in order
  uint32_t world_size = 0;                           // zero if no log has it

  uint64_t count() const;
  // "no readable log for ranks 2, 5-7 (of 8 ranks)"
  std::string describe() const;
};

// None are missing if the user asked for only some: by a filter, or by naming the logs of a single rank.
MissingRanks missing_ranks(const model::Trace& trace);

// A caution for the user, if processes that lived at the same time have one rank.
std::optional<std::string> shared_ranks(const model::Trace& trace);

// A caution for the user, if the run spans several hosts.
std::optional<std::string> alignment_limit(const model::Trace& trace);

struct RankTotal {
  uint32_t rank = 0;
  model::Time total = 0;
};

struct RankSpread {
  size_t ranks = 0;
  RankTotal idlest;
  RankTotal busiest;
  model::Time median = 0;
  bool is_estimate = false;
};

// Device time by rank, without communication. A rank that has a log but no timed command counts, with none.
class RankTotals final : public model::Visitor {
 public:
  explicit RankTotals(const model::Trace& trace);

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override { untimed_.host_call(call); }
  void overwritten(const model::Overwritten& totals) override;
  // None with fewer than two ranks, or with no device time.
  std::optional<RankSpread> spread();

 private:
  std::map<uint32_t, model::Time> totals_;
  UntimedWork untimed_;
};

}  // namespace clprof::analysis
