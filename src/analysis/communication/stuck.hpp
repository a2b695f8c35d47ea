#pragma once

#include "analysis/communication/stuck_kernels.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

// Finds the collectives that a job hangs in, and what the ranks that never came were doing.
class StuckFinder final : public model::Visitor {
 public:
  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override;
  void collective(const model::Collective& collective) override;

  std::vector<StuckCollective> result(const model::Trace& trace,
                                      const std::vector<model::HostSample>& last_seen);

 private:
  using Group = uint64_t;
  // A rank's highest number in each of the group's communicators, the latest first.
  struct Reached {
    uint64_t communicator;
    uint64_t number;
  };
  using Progress = std::vector<Reached>;
  struct Calls {
    model::HostCall latest;
    model::HostCall open;
  };

  StuckCollective::Absent describe(const model::InputReport& input,
                                   const std::vector<model::HostSample>& last_seen);

  std::map<Group, std::map<uint32_t, Progress>> reached_;                   // by rank
  std::map<std::tuple<Group, uint64_t, uint64_t>, StuckCollective> stuck_;  // by communicator and number
  StuckKernels kernels_;                                                    // the two above are for MPI
  model::PerIndex<Calls> calls_;
};

}  // namespace clprof::analysis
