#pragma once

#include "model/trace.hpp"

namespace clprof::analysis {

// A collective that some ranks entered and never left.
struct StuckCollective {
  struct Absent {
    uint32_t rank = 0;
    std::string source;  // "file:line", or empty
    std::string text;    // "was blocked in load at /src/solver.py:12"
  };

  const model::Site* site = nullptr;
  uint64_t number = 0;
  uint32_t ranks = 0;  // in its group; zero if unknown
  std::vector<uint32_t> inside;
  std::vector<Absent> absent;  // of the group's ranks that have a log
};

class StuckFinder final : public model::Visitor {
 public:
  void host_call(const model::HostCall& call) override;
  void collective(const model::Collective& collective) override;

  std::vector<StuckCollective> result(const model::Trace& trace,
                                      const std::vector<model::HostSample>& last_seen);

 private:
  using Group = std::pair<model::Kind, uint64_t>;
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
  model::PerIndex<Calls> calls_;
};

}  // namespace clprof::analysis
