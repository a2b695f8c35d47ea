// Walks through each device's time, books what ran, and classes the gaps by the command that ended them.
#pragma once

#include <set>

#include "analysis/sweeps/host_sweep.hpp"
#include "analysis/tensor_cores/tensor_cores.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

class DeviceSweep final : public trace::Visitor {
 public:
  DeviceSweep(const trace::Trace& trace, Places& places, TensorCores& tensor_cores)
      : trace_(trace), places_(places), tensor_cores_(tensor_cores), host_(places) {}

  void command(const trace::Command& command) override;
  void host_call(const trace::HostCall& call) override;

  // Call once. The steady state begins with a device's first kernel, or at `steady_from` if that is later.
  std::deque<Account> run(Time steady_from);

 private:
  struct Event {
    enum class Type : uint16_t {
      ran,
      unseen,  // launched, but with no times: it may have run at any time until its queue is known to be
               // empty
      drained
    };
    const trace::Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    Time called = 0;
    Time released = 0;  // by the events that it waited for
    uint64_t bytes = 0;
    float occupancy = 1;
    uint32_t thread = 0;
    uint32_t group_size = 0;
    uint16_t groups = 0;
    Type type = Type::ran;
  };
  struct Key {
    Time operator()(const Event& event) const { return event.start; }
  };
  struct Extent {
    bool has_commands = false;
    Time first_start = trace::kNoTime;
    Time first_kernel = trace::kNoTime;
    Time last_end = 0;
  };
  // The command that runs longest, of those that have started.
  struct Running {
    const trace::Site* site = nullptr;
    Time until = 0;
    uint64_t bytes = 0;
    bool is_counted = false;
  };
  struct DeviceState {
    Account* account = nullptr;
    Time booked_until = 0;
    Running kernel;
    Running transfer;
    Event last;                                   // to end
    std::map<const trace::Queue*, Event> unseen;  // the latest of each queue
  };

  void book_busy(DeviceState& state, Time until);
  void book_idle(DeviceState& state, const Event& next);
  void book_end(DeviceState& state);
  Time release_time(const Event& next, Time ready) const;
  void start(DeviceState& state, const Event& event);
  void claim(DeviceState& state, const Event& event);

  const trace::Trace& trace_;
  Places& places_;
  TensorCores& tensor_cores_;
  HostSweep host_;
  Time last_end_ = 0;  // of the timed commands
  Bookkeeper::Spans recorded_;
  trace::PerIndex<Extent> extents_;
  std::vector<DeviceState> states_;
  std::set<std::pair<size_t, size_t>> cuda_devices_;  // by process
  ExternalSorter<Event, Key> events_{16 << 20};
};

}  // namespace clprof::analysis
