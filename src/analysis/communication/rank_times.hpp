#pragma once

#include "analysis/communication/rank_waits.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

// How a rank's wall time divides.
struct RankTime {
  Time host = 0;     // in its own code: neither waiting for its device nor communicating
  Time waiting = 0;  // in MPI's blocking calls and NCCL's kernels
  Time waited_for = 0;
};

class RankTimes final : public model::Visitor {
 public:
  void command(const model::Command& command) override {
    if (command.site->communicates && command.status == model::Status::ok)
      add(on_device_.get(*command.site->process), command.duration);
  }

  void host_call(const model::HostCall& call) override {
    const model::Site& site = *call.site;
    const bool communicates = site.kind == model::Kind::communication;
    if (!communicates && site.kind != model::Kind::sync && !site.holds_host()) return;
    const Time end = call.end != model::kNoTime ? call.end : std::max(site.process->end, call.start);
    if (communicates) add(in_mpi_.get(*site.process), end - call.start);
    add(held_.get(*site.process)[call.thread], end - call.start);
  }

  // Of a rank's threads, the one that was held longest counts.
  std::map<uint32_t, RankTime> by_rank(const model::Trace& trace, const RankWaits& waits) {
    std::map<uint32_t, RankTime> ranks;
    for (const model::Process& process : trace.model().processes) {
      if (!process.rank || !trace.filter().keeps(process)) continue;
      Time held = 0;
      for (const auto& [thread, time] : held_.get(process)) held = std::max(held, time);
      RankTime& rank = ranks[*process.rank];
      add(rank.host, std::max<Time>(trace.wall_time_of(process) - held, 0));
      add(rank.waiting, saturating_add(in_mpi_.get(process), on_device_.get(process)));
      rank.waited_for = waits.waited_for(*process.rank);
    }
    return ranks;
  }

 private:
  static void add(Time& sum, Time time) { sum = saturating_add(sum, time); }

  model::PerIndex<Time> in_mpi_, on_device_;
  model::PerIndex<std::map<uint32_t, Time>> held_;
};

}  // namespace clprof::analysis
