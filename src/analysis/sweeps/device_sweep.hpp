// Walks through each device's time, and classes each gap by the command that ended it.
#pragma once

#include <functional>

#include "analysis/sweeps/host_sweep.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

class DeviceSweep final : public model::Visitor {
 public:
  DeviceSweep(const model::Trace& trace, Places& places) : trace_(trace), host_(places) {}

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override;
  void dependency(const model::Dependency& dependency) override { dependencies_.add(dependency); }
  void host_sample(const model::HostSample& sample) override { host_.add(sample); }

  // Call once. `observer_for` is asked for each device that has commands. The calendars last as long as the
  // sweep.
  void run(Time steady_from, const std::function<Observer&(const Calendar&)>& observer_for);

 private:
  struct Event {
    enum class Type : uint16_t {
      ran,
      unseen,  // launched, but with no times: it may run at any time until its queue is known to be empty
      drained  // a call has returned, which shows that its queue is empty
    };

    const model::Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    Time called = 0;
    Time submit = 0;
    uint64_t bytes = 0;
    Occupancy occupancy;
    uint32_t thread = 0;
    Type type = Type::ran;
  };
  struct Start {
    Time operator()(const Event& event) const { return event.start; }
    Time operator()(const model::Dependency& dependency) const { return dependency.waiting.start; }
  };

  struct Extent {
    bool has_commands = false;
    Time first_start = model::kNoTime;
    Time first_kernel = model::kNoTime;
    Time last_end = 0;
  };

  // The command that runs longest, of those that have started.
  struct Ongoing {
    const model::Site* site = nullptr;
    Time until = 0;
    uint64_t bytes = 0;
    bool was_shown = false;
  };

  struct DeviceState {
    std::optional<Watched> watched;
    Time shown_until = 0;
    Ongoing kernel;
    Ongoing exchange;  // a kernel that communicates
    Ongoing transfer;
    Event last;                                   // to end
    std::map<const model::Queue*, Event> unseen;  // the latest of each queue

    void show(const Interval& interval) const {
      if (interval.from < interval.until) watched->observer->interval(interval);
    }
  };

  // What held a launched command back, and until when.
  struct Hold {
    Time until = 0;
    const model::Site* awaited = nullptr;
  };

  void take(const Event& event);
  static void show_busy(DeviceState& state, Time until);
  void show_idle(DeviceState& state, const Event& next);
  void show_end(DeviceState& state);
  Hold hold_on(const Event& next, Time ready);
  static void start(DeviceState& state, const Event& event);

  const model::Trace& trace_;
  HostSweep host_;
  Time last_end_ = 0;  // of the timed commands
  Calendar::Spans recorded_;
  model::PerIndex<Extent> extents_;
  std::vector<DeviceState> states_;
  ExternalSorter<Event, Start> events_{16 << 20};
  ExternalSorter<model::Dependency, Start> dependencies_{4 << 20};
  std::vector<model::Dependency> starting_;  // those of the commands that start now
};

}  // namespace clprof::analysis
