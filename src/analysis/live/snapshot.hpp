// What a running program has been doing in the last seconds.
#pragma once

#include <map>

#include "analysis/memory/peaks.hpp"
#include "input/live/live_run.hpp"
#include "model/intervals.hpp"

namespace clprof::analysis {

using model::Time;

struct Counts {
  uint64_t calls = 0;  // those that have finished, or that sampling left out
  uint64_t timed = 0;
  uint64_t left_out = 0;
  uint64_t bytes = 0;  // copied
  Time time = 0;

  void add(const Counts& more);
  // With that of the calls that sampling left out.
  Time estimated_time() const;
};

struct Snapshot {
  struct Row {
    const model::Site* site = nullptr;  // the latest with its name
    Counts recent;
    Counts total;
  };
  struct DeviceShare {
    const model::Device* device = nullptr;
    Time busy = 0;
  };
  // Commands in flight, or calls that have not returned, with one name and line.
  struct Open {
    const model::Site* site = nullptr;
    uint64_t count = 0;
    Time oldest = 0;  // its age
  };

  struct Member {
    const model::Process* process = nullptr;
    input::LiveRun::State state{};
  };

  const model::Model* model = nullptr;
  std::vector<Member> processes;  // those of the ranks that the filter keeps
  uint64_t dropped = 0;
  uint64_t damaged_chunks = 0;
  Time now = 0;
  Time window = 0;  // how far back `recent` and `busy` reach
  Counts recent;
  Counts total;
  std::vector<Row> rows;  // the hottest first
  std::vector<DeviceShare> devices;
  std::vector<DeviceMemory> memory;  // only `now` is known
  std::vector<Open> in_flight;       // the oldest first
  std::vector<Open> open_calls;
  std::vector<model::HostSample> threads;

  double per_second(uint64_t amount) const { return share(static_cast<Time>(amount)) * 1e9; }
  double share(Time time) const {
    return window > 0 ? static_cast<double>(time) / static_cast<double>(window) : 0;
  }
};

class SnapshotTaker final : model::Visitor {
 public:
  static constexpr Time kWindow = 5'000'000'000;

  // Reads what the run's last refresh found.
  Snapshot update(input::LiveRun& run);

 private:
  struct Named {
    const model::Site* site = nullptr;
    Counts total;
    std::map<Time, Counts> by_tick;
  };
  // Commands come here in rough order, so `Activity` cannot follow them. `busy` gives the same from their
  // unions.
  struct Occupied {
    model::IntervalSet kernels, exchanges, transfers;

    void add(const model::Command& command);
    // It forgets what lies before `from`.
    Time busy(Time from, Time until);
  };
  struct Memory {
    std::map<const model::Process*, DeviceMemory> by_process;
    Time last_allocation = 0;
  };

  void command(const model::Command& command) override;
  void overwritten(const model::Overwritten& totals) override;
  void memory(const MemoryChange& change) override;
  static DeviceMemory held_now(const Memory& memory, const input::LiveRun& run);

  uint64_t beginnings_ = 0;
  Time since_ = 0;
  std::map<const std::string*, Named> names_;
  model::PerIndex<Named*> name_of_site_;
  std::map<size_t, Occupied> occupied_;  // by device
  std::map<size_t, Memory> memory_;      // by device
};

}  // namespace clprof::analysis
