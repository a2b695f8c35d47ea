// Walks through each device's time, and classes each gap by the command that ended it.
#pragma once

#include <functional>
#include <queue>

#include "analysis/sweeps/activity.hpp"
#include "analysis/sweeps/host_sweep.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

class DeviceSweep {
 public:
  static constexpr model::Streams kStreams = model::kCommands | model::kUntimedCommands | model::kOtherCalls |
                                             model::kDependencies | HostSweep::kStreams;

  // The timeline has been shown the trace.
  DeviceSweep(const model::Trace& trace, model::Timeline& timeline)
      : trace_(trace), timeline_(timeline), host_(trace.model(), timeline) {}

  // Call once. `observer_for` is asked for each device that has commands. The calendars last as long as the
  // sweep.
  void run(SteadyStart steady, const std::function<Observer&(const Calendar&)>& observer_for);

 private:
  // A command, or the return of a call that shows its queue to be empty.
  struct Event {
    const model::Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    Time called = 0;
    Time submit = 0;
    uint32_t thread = 0;
  };
  struct Later {
    bool operator()(const Event& one, const Event& other) const { return one.start > other.start; }
  };
  struct ByIndex {
    bool operator()(const model::Queue* one, const model::Queue* other) const {
      return one->index < other->index;
    }
  };

  struct DeviceState {
    std::optional<Watched> watched;
    Activity activity;
    Event last;  // to end
    // Each queue's latest command with no times. It may run at any time until the queue is known to be empty.
    std::map<const model::Queue*, Event, ByIndex> untimed;

    void show(const Interval& interval) const {
      if (interval.from < interval.until) watched->observer->interval(interval);
    }
    void show_busy(Time until);
    void forget_untimed(const Event& later);
  };

  // What held a launched command back, and until when.
  struct Hold {
    Time until = 0;
    const model::Site* awaited = nullptr;
  };

  void watch_devices(SteadyStart steady, const std::function<Observer&(const Calendar&)>& observer_for);
  void take(const model::Command& command);
  void take(const model::HostCall& call);
  void take(const model::Dependency& dependency);
  void take_returns_until(Time time);
  void show_until(DeviceState& state, const Event& next);
  void show_end(DeviceState& state, const std::set<const model::Process*>& incomplete);
  Hold hold_on(const Event& next, Time ready) const;

  const model::Trace& trace_;
  model::Timeline& timeline_;
  HostSweep host_;
  model::IntervalSet recorded_ = trace_.recorded();
  std::vector<DeviceState> states_;
  std::priority_queue<Event, std::vector<Event>, Later> returns_;  // of the waits that are under way
  std::vector<model::Dependency> starting_;                        // of the commands that start next
};

}  // namespace clprof::analysis
