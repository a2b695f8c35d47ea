#pragma once

#include <map>
#include <set>

#include "analysis/communication/stuck_collective.hpp"

namespace clprof::analysis {

// Finds the NCCL kernels that a job hangs in. A kernel with no times need not be one: it may be queued behind
// the hung one, or be over, since CUPTI holds back all the records that share a buffer with a hung kernel.
// Launches are logged at once, so the evidence is which collective some rank never launched.
class StuckKernels {
 public:
  using Processes = std::map<uint32_t, const model::Process*>;  // by rank

  void add(const model::Collective& collective, uint32_t rank);
  void add(const model::Command& command, uint32_t rank);

  // At most one for each communicator, the first to be launched first. Absent ranks have only their number.
  std::vector<StuckCollective> result(const Processes& processes) const;

 private:
  // Collectives that are counted together: by their numbers, or for one node of a graph, by its replays.
  struct Sequence {
    struct Progress {
      uint64_t launched = 0;
      uint64_t finished = 0;
      uint32_t graph = 0;  // these two are of the latest
      uint64_t launch = 0;
    };
    struct Unfinished {
      model::Collective first;  // to be launched
      std::set<uint32_t> ranks;
    };

    std::map<uint32_t, Progress> progress;      // by rank
    std::map<uint64_t, Unfinished> unfinished;  // by count
  };
  struct Communicator {
    std::set<uint32_t> members;
    std::set<const model::Device*> devices;
    std::map<std::pair<uint64_t, uint64_t>, Sequence> sequences;
  };
  struct Suspect {
    StuckCollective stuck;
    model::Time launched = 0;
    uint64_t group = 0;
  };

  std::map<uint32_t, uint64_t> launches_in(const Sequence& sequence, const Communicator& communicator,
                                           const Processes& processes) const;
  static std::optional<Suspect> suspect_in(const Sequence& sequence,
                                           const std::map<uint32_t, uint64_t>& launches);

  std::map<uint64_t, Communicator> communicators_;
  // A graph's kernels are known only from their records, so these show launches that `progress` lacks.
  std::set<uint32_t> with_unfinished_graph_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> latest_replay_;  // the launch, by rank and graph
};

}  // namespace clprof::analysis
