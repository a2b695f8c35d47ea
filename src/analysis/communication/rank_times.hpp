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
    Thread& thread = threads_.get(*site.process)[call.thread];
    thread.launches += log::is_command(site.kind);
    if (!communicates && !site.waits_for_device()) return;
    const Time end = call.end != model::kNoTime ? call.end : std::max(site.process->end, call.start);
    if (communicates) add(in_mpi_.get(*site.process), end - call.start);
    add(thread.held, end - call.start);
  }

  // Host time is that of the thread that launches most, or else of the main thread. A helper's waits are its
  // own.
  std::map<uint32_t, RankTime> by_rank(const model::Trace& trace, std::map<uint32_t, Time> waited_for) {
    std::map<uint32_t, RankTime> ranks;
    for (const model::Process& process : trace.model().processes) {
      if (!process.rank || !trace.filter().keeps(process)) continue;
      std::map<uint32_t, Thread>& threads = threads_.get(process);
      threads.try_emplace(process.pid);
      const Time held = std::ranges::max_element(threads, {}, [&](const auto& each) {
                          return std::pair(each.second.launches, each.first == process.pid);
                        })->second.held;
      RankTime& rank = ranks[*process.rank];
      add(rank.host, std::max<Time>(trace.wall_time_of(process) - held, 0));
      add(rank.waiting, saturating_add(in_mpi_.get(process), on_device_.get(process)));
      rank.waited_for = waited_for[*process.rank];
    }
    return ranks;
  }

 private:
  struct Thread {
    uint64_t launches = 0;
    Time held = 0;
  };

  static void add(Time& sum, Time time) { sum = saturating_add(sum, time); }

  model::PerIndex<Time> in_mpi_, on_device_;
  model::PerIndex<std::map<uint32_t, Thread>> threads_;
};

}  // namespace clprof::analysis
