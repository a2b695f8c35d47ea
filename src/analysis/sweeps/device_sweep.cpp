#include "analysis/sweeps/device_sweep.hpp"

#include <algorithm>

namespace clprof::analysis {

using model::Kind;
using model::kNoTime;

void DeviceSweep::run(SteadyStart steady, const std::function<Observer&(const Calendar&)>& observer_for) {
  if (recorded_.intervals().empty()) return;
  watch_devices(steady, observer_for);
  timeline_.play<kStreams & ~model::kSamples>(
      "Explaining", [this, group = size_t{0}](const auto& event) mutable {
        // Time begins again with each group of processes.
        if (const size_t its = timeline_.order()(event).group; std::exchange(group, its) != its)
          take_returns_until(kNoTime);
        take(event);
      });
  take_returns_until(kNoTime);

  std::set<const model::Process*> incomplete;
  for (const model::InputReport* report : trace_.reports()) {
    if (report->dropped != 0 || !report->gaps.empty()) incomplete.insert(report->process);
  }
  for (DeviceState& state : states_) {
    if (state.watched) show_end(state, incomplete);
  }
  host_.run();
}

void DeviceSweep::watch_devices(SteadyStart steady,
                                const std::function<Observer&(const Calendar&)>& observer_for) {
  struct Extent {
    Time first_start = kNoTime;
    Time first_kernel = kNoTime;
    Time last_end = 0;
  };
  const model::Model& model = trace_.model();
  std::vector<Extent> extents(model.devices.size());
  for (const model::Site& site : model.sites) {
    const model::Timeline::Tally tally = timeline_.tally_of(site);
    if (tally.commands == 0) continue;
    Extent& extent = extents[site.queue->device->index];
    extent.first_start = std::min(extent.first_start, tally.first_start);
    if (computes(site)) extent.first_kernel = std::min(extent.first_kernel, tally.first_start);
    extent.last_end = std::max(extent.last_end, tally.last_end);
  }
  states_ = std::vector<DeviceState>(model.devices.size());
  for (const model::Device& device : model.devices) {
    const auto [first_start, first_kernel, last_end] = extents[device.index];
    if (first_start == kNoTime) continue;
    // A block of a program has no start-up or wind-down of its own.
    const bool is_block = trace_.filter().by_launch;
    const Time first = is_block ? 0 : first_kernel != kNoTime ? first_kernel : first_start;
    DeviceState& state = states_[device.index];
    Watched& watched =
        state.watched.emplace(Watched{{device, recorded_, first, steady, is_block ? kNoTime : last_end}});
    watched.observer = &observer_for(watched.calendar);
    state.activity = Activity(watched.calendar.begin());
  }
}

void DeviceSweep::take(const model::Command& command) {
  const model::Site& site = *command.site;
  DeviceState& state = states_[command.device().index];
  Event event{.site = &site,
              .start = command.call_start,
              .end = command.call_start,
              .called = command.call_start,
              .thread = command.thread};
  if (command.status != model::Status::ok) {
    if (command.call_start == kNoTime || site.kind == Kind::marker) return;
    take_returns_until(event.start);
    show_until(state, event);
    state.untimed[site.queue] = state.last = event;
    return;
  }
  event.start = command.start;
  event.end = command.end();
  event.submit = command.submit;
  take_returns_until(event.start);
  show_until(state, event);
  if (!site.queue->out_of_order) state.forget_untimed(event);
  state.activity.start({&site, event.start, event.end});
  if (!state.last.site || event.end >= state.last.end) state.last = event;
}

void DeviceSweep::take(const model::HostCall& call) {
  const model::Site& site = *call.site;
  if (!site.queue || call.end == kNoTime || call.error != 0) return;
  if (site.kind != Kind::sync && (!site.holds_host() || site.queue->out_of_order)) return;
  take_returns_until(call.start);
  returns_.push({.site = &site, .start = call.end, .called = call.start});
}

void DeviceSweep::take(const model::Dependency& dependency) {
  if (!starting_.empty() && starting_.front().waiting.start != dependency.waiting.start) starting_.clear();
  starting_.push_back(dependency);
}

void DeviceSweep::take_returns_until(Time time) {
  for (; !returns_.empty() && returns_.top().start <= time; returns_.pop()) {
    DeviceState& state = states_[returns_.top().site->queue->device->index];
    if (state.untimed.empty()) continue;
    show_until(state, returns_.top());
    state.forget_untimed(returns_.top());
  }
}

void DeviceSweep::DeviceState::forget_untimed(const Event& later) {
  if (const auto found = untimed.find(later.site->queue);
      found != untimed.end() && later.called >= found->second.called)
    untimed.erase(found);
}

void DeviceSweep::DeviceState::show_busy(Time until) {
  activity.advance(until, [this](Time from, Time end, Cause cause, const Activity::Running& running) {
    show({from, end, {cause, running.site}, running.start, !running.was_shown});
  });
}

void DeviceSweep::show_until(DeviceState& state, const Event& next) {
  state.show_busy(next.start);
  const Time from = state.activity.now();
  if (next.start <= from) return;
  state.activity.idle_until(next.start);
  if (!state.untimed.empty())
    return state.show({from, next.start, {Cause::unknown, state.untimed.begin()->second.site}, from});
  // A command that began before the filter's span may be running still.
  const bool may_be_busy = !state.last.site && trace_.filter().from != 0 && !trace_.filter().by_launch;
  if (next.called == kNoTime || may_be_busy) return state.show({from, next.start, {Cause::unknown}, from});

  const Time launched = std::clamp(next.called, from, next.start);
  const Hold hold = hold_on(next, launched);
  state.show({launched, hold.until, {Cause::dependency, next.site, hold.awaited}, from});
  state.show({hold.until, next.start, {Cause::launch_latency, next.site}, from});
  host_.add({.device = &*state.watched,
             .from = from,
             .launched = launched,
             .before_launched = state.last.called,
             .before = state.last.site,
             .next = next.site,
             .thread = next.thread});
}

// `ready` is when the command had been launched and the device was free. Of the waits that were not over by
// then, the last held it, until the driver submitted it or, with no such stamp after the wait, until it
// started.
DeviceSweep::Hold DeviceSweep::hold_on(const Event& next, Time ready) const {
  const model::Dependency* last = nullptr;
  for (const model::Dependency& each : starting_) {
    if (each.waiting.site == next.site && each.waiting.start == next.start &&
        each.over >= (last ? last->over : ready))
      last = &each;
  }
  const Time submit = std::min(next.submit, next.start);
  if (last) return {submit >= last->over ? submit : next.start, last->awaited.site};

  // With events that the input does not name, a late submission is the only sign. A short one may be the
  // driver's.
  constexpr Time kLongestSubmission = 50'000;
  return {next.site->waits && submit - ready >= kLongestSubmission ? submit : ready};
}

void DeviceSweep::show_end(DeviceState& state, const std::set<const model::Process*>& incomplete) {
  state.show_busy(kNoTime);
  const Time from = state.activity.now(), end = state.watched->calendar.end();
  if (from >= end) return;
  const bool lacks_commands = trace_.filter().work_until() != kNoTime || state.last.called == kNoTime ||
                              incomplete.contains(state.last.site->process);
  if (!state.untimed.empty() || lacks_commands) {
    const model::Site* const untimed = state.untimed.empty() ? nullptr : state.untimed.begin()->second.site;
    return state.show({from, end, {Cause::unknown, untimed}, from});
  }
  host_.add({.device = &*state.watched,
             .from = from,
             .launched = end,
             .before_launched = state.last.called,
             .before = state.last.site,
             .thread = state.last.thread});
}

}  // namespace clprof::analysis
