#include "analysis/sweeps/device_sweep.hpp"

#include <algorithm>

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {
namespace {

using trace::Kind;
using trace::kNoTime;

// A wait for events that is shorter cannot be told from the driver's own delay.
constexpr Time kShortestDependency = 50'000;
// A kernel takes about this long however well it fills the device.
constexpr Time kShortestKernel = 10'000;
// Tensor cores have up to eight times the ordinary cores' speed on fp32 data.
constexpr double kTensorSaving = 7.0 / 8;

// A command buffer or a native kernel is `other`.
bool computes(const trace::Site& site) { return site.kind == Kind::kernel || site.kind == Kind::other; }

bool is_small_copy(const trace::Site* site, uint64_t bytes) {
  return site && trace::is_copy(site->kind) && bytes != 0 && bytes < kSmallCopy;
}

bool is_large_host_copy(const trace::Site& site, uint64_t bytes) {
  return (site.kind == Kind::copy_h2d || site.kind == Kind::copy_d2h) && bytes >= kSmallCopy;
}

bool is_pageable(const trace::Site& site) {
  return site.source == trace::Memory::pageable || site.target == trace::Memory::pageable;
}

}  // namespace

void DeviceSweep::command(const trace::Command& command) {
  const trace::Site& site = *command.site;
  Extent& extent = extents_.get(command.device());
  Event event{
      .site = &site, .called = command.call_start, .bytes = command.shape.bytes, .thread = command.thread};
  if (command.status == trace::Status::ok) {
    event.start = command.start;
    event.end = command.end();
    last_end_ = std::max(last_end_, event.end);
    // Drivers submit a command once its events have come.
    if (site.waits) event.released = std::min(command.submit, command.start);
    if (site.kind == Kind::kernel) {
      const auto& block = command.shape.block;
      event.occupancy = static_cast<float>(occupancy(command));
      event.group_size = block[0] * std::max(block[1], 1U) * std::max(block[2], 1U);
      event.groups = std::min<uint64_t>(
          command.grid(0) * std::max<uint64_t>(command.grid(1), 1) * std::max<uint64_t>(command.grid(2), 1),
          UINT16_MAX);
    }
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

void DeviceSweep::host_call(const trace::HostCall& call) {
  host_.add(call);
  const trace::Site& site = *call.site;
  if (!site.queue || call.end == kNoTime || call.error != 0) return;
  if (site.kind == Kind::sync || (site.holds_host() && !site.queue->out_of_order))
    events_.add({.site = &site, .start = call.end, .called = call.start, .type = Event::Type::drained});
}

std::deque<Account> DeviceSweep::run(Time steady_from) {
  const auto& devices = trace_.model().devices;
  recorded_ = trace_.recorded_spans(last_end_);
  if (recorded_.empty()) return {};

  std::deque<Account> accounts;
  states_.resize(devices.size());
  for (const trace::Device& device : devices) {
    const Extent& extent = extents_.get(device);
    if (!extent.has_commands) continue;
    const Time first = extent.first_kernel != kNoTime ? extent.first_kernel : extent.first_start;
    Account& account = accounts.emplace_back(Account{
        {device, recorded_, std::max(first, steady_from), extent.last_end, places_}, Losses(places_), first});
    states_[device.index] = {.account = &account, .booked_until = account.book.begin()};
  }

  for (const trace::Queue& queue : trace_.model().queues) {
    if (queue.device->api == trace::Api::cuda)
      cuda_devices_.emplace(queue.process->index, queue.device->index);
  }

  Progress progress("Explaining", events_.size());
  events_.drain([&](const Event& event) {
    progress.advance(1);
    const trace::Queue* const queue = event.site->queue;
    DeviceState& state = states_[queue->device->index];
    if (!state.account || (event.type == Event::Type::drained && state.unseen.empty())) return;
    book_busy(state, event.start);
    book_idle(state, event);
    if (event.type == Event::Type::unseen) {
      state.unseen[queue] = state.last = event;
      return;
    }
    const bool follows_all = event.type == Event::Type::drained || !queue->out_of_order;
    if (const auto unseen = state.unseen.find(queue);
        unseen != state.unseen.end() && follows_all && event.called >= unseen->second.called)
      state.unseen.erase(unseen);
    if (event.type == Event::Type::ran) start(state, event);
  });
  for (DeviceState& state : states_) {
    if (state.account) book_end(state);
  }
  host_.run();
  return accounts;
}

// Where a kernel and a transfer overlap, the time is the kernel's.
void DeviceSweep::book_busy(DeviceState& state, Time until) {
  auto& [book, losses, first_kernel] = *state.account;
  for (Running* running : {&state.kernel, &state.transfer}) {
    const Time from = state.booked_until, end = std::min(running->until, until);
    if (end <= from) continue;
    const bool is_new = !std::exchange(running->is_counted, true);
    book.book(from, end, {running == &state.kernel ? Cause::kernel : Cause::transfer, running->site}, is_new);
    state.booked_until = end;

    const trace::Site& site = *running->site;
    if (running != &state.transfer || book.phase_at(from) != Phase::steady) continue;
    const Loss loss{end - from, is_new, end - from, is_new ? running->bytes : 0, &site};
    if (is_small_copy(&site, running->bytes)) {
      losses.claim(Rule::small_copies, loss);
    } else if (is_large_host_copy(site, running->bytes)) {
      losses.claim(is_pageable(site) ? Rule::pageable_copies : Rule::no_overlap, loss);
      losses.lone_copy_time += loss.time;
    }
  }
}

void DeviceSweep::book_idle(DeviceState& state, const Event& next) {
  Bookkeeper& book = state.account->book;
  const Time from = state.booked_until;
  if (next.start <= from) return;
  state.booked_until = next.start;
  if (!state.unseen.empty())
    return book.book(from, next.start, {Cause::unknown, state.unseen.begin()->second.site});
  // A command that began before the filter's span may be running still.
  const bool may_be_busy = !state.last.site && trace_.filter().from != 0;
  if (next.called == kNoTime || may_be_busy) return book.book(from, next.start, {Cause::unknown});

  const Time launched = std::clamp(next.called, from, next.start), released = release_time(next, launched);
  book.book(launched, released, {Cause::dependency, next.site});
  book.book(released, next.start, {Cause::launch_latency, next.site});
  host_.add({.account = state.account,
             .from = from,
             .launched = launched,
             .latency = book.recorded(released, next.start),
             .before_launched = state.last.called,
             .before = state.last.site,
             .next = next.site,
             .thread = next.thread,
             .before_is_small_copy = is_small_copy(state.last.site, state.last.bytes),
             .next_is_small_copy = is_small_copy(next.site, next.bytes)});
}

// CUDA's waits between streams are not recorded, but they show: the command starts as another device
// finishes.
Time DeviceSweep::release_time(const Event& next, Time ready) const {
  if (next.start - ready < kShortestDependency) return ready;
  Time released = next.released;
  const size_t process = next.site->process->index;
  for (auto other = cuda_devices_.lower_bound({process, 0});
       other != cuda_devices_.end() && other->first == process; ++other) {
    const Event& last = states_[other->second].last;
    if (last.site && last.site->process == next.site->process && last.end <= next.start &&
        next.start - last.end < kShortestDependency)
      released = std::max(released, last.end);
  }
  return released - ready >= kShortestDependency ? released : ready;
}

void DeviceSweep::book_end(DeviceState& state) {
  Bookkeeper& book = state.account->book;
  book_busy(state, kNoTime);
  if (state.booked_until >= book.end()) return;
  const bool lacks_commands =
      trace_.filter().until != kNoTime || state.last.called == kNoTime ||
      std::ranges::any_of(trace_.reports(), [&](const trace::SourceReport* report) {
        return report->process == state.last.site->process && (report->dropped != 0 || !report->gaps.empty());
      });
  if (!state.unseen.empty() || lacks_commands) {
    const trace::Site* const unseen = state.unseen.empty() ? nullptr : state.unseen.begin()->second.site;
    return book.book(state.booked_until, book.end(), {Cause::unknown, unseen});
  }
  host_.add({.account = state.account,
             .from = state.booked_until,
             .launched = book.end(),
             .before_launched = state.last.called,
             .before = state.last.site,
             .thread = state.last.thread});
}

void DeviceSweep::start(DeviceState& state, const Event& event) {
  if (state.account->book.phase_at(event.start) == Phase::steady) claim(state, event);
  Running& running = computes(*event.site) ? state.kernel : state.transfer;
  if (event.end > running.until) running = {event.site, event.end, event.bytes};
  if (!state.last.site || event.end >= state.last.end) state.last = event;
}

void DeviceSweep::claim(DeviceState& state, const Event& event) {
  Losses& losses = state.account->losses;
  const trace::Site& site = *event.site;
  const Time duration = event.end - event.start;
  if (is_large_host_copy(site, event.bytes)) losses.copy_time = saturating_add(losses.copy_time, duration);
  // Kernels that run side by side fill the device together.
  if (site.kind != Kind::kernel || state.kernel.until > event.start) return;
  const auto share = [](Time time, double part) {
    return static_cast<Time>(static_cast<double>(time) * part);
  };
  if (site.api == trace::Api::cuda && tensor_cores_.verdict(site).could_use) {
    losses.claim(Rule::no_tensor_cores, {share(duration, kTensorSaving), 1, duration, 0, &site});
  } else if (event.occupancy <= 0.5 && duration > kShortestKernel) {
    losses.claim(Rule::small_work_groups, {.time = share(duration - kShortestKernel, 1 - event.occupancy),
                                           .count = 1,
                                           .inside = duration,
                                           .site = &site,
                                           .groups = event.groups,
                                           .group_size = event.group_size});
  }
}

}  // namespace clprof::analysis
