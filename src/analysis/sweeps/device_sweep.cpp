#include "analysis/sweeps/device_sweep.hpp"

#include <algorithm>
#include <utility>

namespace clprof::analysis {
namespace {

using model::Kind;
using model::kNoTime;

// A command buffer or a native kernel is `other`.
bool computes(const model::Site& site) { return site.kind == Kind::kernel || site.kind == Kind::other; }

}  // namespace

void DeviceSweep::command(const model::Command& command) {
  const model::Site& site = *command.site;
  Extent& extent = extents_.get(command.device());
  Event event{
      .site = &site, .called = command.call_start, .bytes = command.shape.bytes, .thread = command.thread};
  if (command.status == model::Status::ok) {
    event.start = command.start;
    event.end = command.end();
    event.submit = command.submit;
    last_end_ = std::max(last_end_, event.end);
    if (site.kind == Kind::kernel) event.occupancy = occupancy(command);
  } else if (command.call_start != kNoTime && site.kind != Kind::marker) {
    event.start = event.end = command.call_start;
    event.type = Event::Type::unseen;
  } else {
    return;
  }
  extent.has_commands = true;
  extent.first_start = std::min(extent.first_start, event.start);
  if (computes(site)) extent.first_kernel = std::min(extent.first_kernel, event.start);
  extent.last_end = std::max(extent.last_end, event.end);
  events_.add(event);
}

void DeviceSweep::host_call(const model::HostCall& call) {
  host_.add(call);
  const model::Site& site = *call.site;
  if (!site.queue || call.end == kNoTime || call.error != 0) return;
  if (site.kind == Kind::sync || (site.holds_host() && !site.queue->out_of_order))
    events_.add({.site = &site, .start = call.end, .called = call.start, .type = Event::Type::drained});
}

void DeviceSweep::run(Time steady_from, const std::function<Observer&(const Calendar&)>& observer_for) {
  recorded_ = trace_.recorded_spans(last_end_);
  if (recorded_.empty()) return;
  states_ = std::vector<DeviceState>(trace_.model().devices.size());
  for (const model::Device& device : trace_.model().devices) {
    const Extent& extent = extents_.get(device);
    if (!extent.has_commands) continue;
    const Time first = extent.first_kernel != kNoTime ? extent.first_kernel : extent.first_start;
    DeviceState& state = states_[device.index];
    Watched& watched =
        state.watched.emplace(Watched{{device, recorded_, first, steady_from, extent.last_end}});
    watched.observer = &observer_for(watched.calendar);
    state.shown_until = watched.calendar.begin();
  }
  Progress progress("Explaining", events_.size());
  events_.drain([&](const Event& event) {
    take(event);
    progress.advance(1);
  });
  for (DeviceState& state : states_) {
    if (state.watched) show_end(state);
  }
  host_.run();
}

void DeviceSweep::take(const Event& event) {
  const model::Queue* const queue = event.site->queue;
  DeviceState& state = states_[queue->device->index];
  if (!state.watched || (event.type == Event::Type::drained && state.unseen.empty())) return;
  show_busy(state, event.start);
  show_idle(state, event);
  if (event.type == Event::Type::unseen) {
    state.unseen[queue] = state.last = event;
    return;
  }
  const bool follows_all = event.type == Event::Type::drained || !queue->out_of_order;
  if (const auto unseen = state.unseen.find(queue);
      unseen != state.unseen.end() && follows_all && event.called >= unseen->second.called)
    state.unseen.erase(unseen);
  if (event.type == Event::Type::ran) start(state, event);
}

// Where they overlap, computing hides communication, and either hides a transfer.
void DeviceSweep::show_busy(DeviceState& state, Time until) {
  for (Ongoing* running : {&state.kernel, &state.exchange, &state.transfer}) {
    const Time from = state.shown_until, end = std::min(running->until, until);
    if (end <= from) continue;
    const bool was_shown = std::exchange(running->was_shown, true);
    const Cause cause = running == &state.kernel     ? Cause::kernel
                        : running == &state.exchange ? Cause::communication
                                                     : Cause::transfer;
    state.show({from, end, {cause, running->site}, !was_shown, was_shown, running->bytes});
    state.shown_until = end;
  }
}

void DeviceSweep::show_idle(DeviceState& state, const Event& next) {
  const Time from = state.shown_until;
  if (next.start <= from) return;
  state.shown_until = next.start;
  if (!state.unseen.empty())
    return state.show({from, next.start, {Cause::unknown, state.unseen.begin()->second.site}});
  // A command that began before the filter's span may be running still.
  const bool may_be_busy = !state.last.site && trace_.filter().from != 0;
  if (next.called == kNoTime || may_be_busy) return state.show({from, next.start, {Cause::unknown}});

  const Time launched = std::clamp(next.called, from, next.start);
  const Hold hold = hold_on(next, launched);
  state.show({launched, hold.until, {Cause::dependency, next.site, hold.awaited}});
  state.show({hold.until, next.start, {Cause::launch_latency, next.site}});
  host_.add({.device = &*state.watched,
             .from = from,
             .launched = launched,
             .latency = state.watched->calendar.recorded(hold.until, next.start),
             .before_launched = state.last.called,
             .before = {state.last.site, state.last.bytes},
             .next = {next.site, next.bytes},
             .thread = next.thread});
}

// `ready` is when the command had been launched and the device was free. Of the waits that were not over by
// then, the last held it, until the driver submitted it or, with no such stamp after the wait, until it
// started.
DeviceSweep::Hold DeviceSweep::hold_on(const Event& next, Time ready) {
  std::erase_if(starting_, [&](const model::Dependency& each) { return each.waiting.start < next.start; });
  dependencies_.drain_while([&](Time start) { return start <= next.start; },
                            [&](const model::Dependency& each) {
                              if (each.waiting.start == next.start) starting_.push_back(each);
                            });
  const model::Dependency* last = nullptr;
  for (const model::Dependency& each : starting_) {
    if (each.waiting.site == next.site && each.over >= (last ? last->over : ready)) last = &each;
  }
  const Time submit = std::min(next.submit, next.start);
  if (last) return {submit >= last->over ? submit : next.start, last->awaited.site};

  // With events that the input does not name, a late submission is the only sign. A short one may be the
  // driver's.
  constexpr Time kLongestSubmission = 50'000;
  return {next.site->waits && submit - ready >= kLongestSubmission ? submit : ready};
}

void DeviceSweep::show_end(DeviceState& state) {
  const Time end = state.watched->calendar.end();
  show_busy(state, kNoTime);
  if (state.shown_until >= end) return;
  const bool lacks_commands =
      trace_.filter().until != kNoTime || state.last.called == kNoTime ||
      std::ranges::any_of(trace_.reports(), [&](const model::InputReport* report) {
        return report->process == state.last.site->process && (report->dropped != 0 || !report->gaps.empty());
      });
  if (!state.unseen.empty() || lacks_commands) {
    const model::Site* const unseen = state.unseen.empty() ? nullptr : state.unseen.begin()->second.site;
    return state.show({state.shown_until, end, {Cause::unknown, unseen}});
  }
  host_.add({.device = &*state.watched,
             .from = state.shown_until,
             .launched = end,
             .before_launched = state.last.called,
             .before = {state.last.site},
             .thread = state.last.thread});
}

void DeviceSweep::start(DeviceState& state, const Event& event) {
  // NCCL leaves the rest of the device to other kernels on purpose, so the rules on kernels do not apply.
  const bool communicates = event.site->communicates;
  if (!communicates)
    state.watched->observer->work({.site = event.site,
                                   .start = event.start,
                                   .duration = event.end - event.start,
                                   .bytes = event.bytes,
                                   .occupancy = event.occupancy,
                                   .is_alone = state.kernel.until <= event.start});
  Ongoing& running = communicates ? state.exchange : computes(*event.site) ? state.kernel : state.transfer;
  if (event.end > running.until) running = {event.site, event.end, event.bytes};
  if (!state.last.site || event.end >= state.last.end) state.last = event;
}

}  // namespace clprof::analysis
