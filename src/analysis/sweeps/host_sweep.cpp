#include "analysis/sweeps/host_sweep.hpp"

#include <algorithm>
#include <utility>

#include "symbols/attribution.hpp"

namespace clprof::analysis {
namespace {

using model::Kind;

// More calls than this are never under way at once, unless a log is damaged.
constexpr size_t kMostOpenCalls = 1024;

bool holds_thread(const model::HostCall& call) {
  const model::Site& site = *call.site;
  return site.waits_for_device() || cause_of_call(site) != Cause::blocking_call ||
         (site.kind == Kind::other_call && call.end - call.start >= model::kLongCall);
}

}  // namespace

HostSweep::HostSweep(const model::Model& model, model::Timeline& timeline) : timeline_(timeline) {
  for (const model::Process& process : model.processes) processes_.push_back({.process = &process});
}

void HostSweep::run() {
  const auto begin_gap = [this](const Idle& idle) { begin(idle); };
  timeline_.play<kStreams>("Explaining", [&](const auto& event) {
    model::Position position = timeline_.order()(event);
    position.tie = 0;
    idles_.drain_while([&](const model::Position& from) { return from < position; }, begin_gap);
    begin(event);
  });
  idles_.drain(begin_gap);
  for (ProcessState& process : processes_) advance(process, model::kNoTime);
}

void HostSweep::begin(const model::HostSample& sample) {
  const model::Process& process = *sample.stack->process;
  if (sample.thread == process.pid || process.calling_threads.contains(sample.thread))
    advance(process, sample.start).sample_of_thread[sample.thread] = sample;
}

void HostSweep::begin(const Call& call) {
  if (!holds_thread(call)) return;
  ProcessState& process = advance(*call.site->process, call.start);
  if (process.calls.size() == kMostOpenCalls) return;
  process.calls.push_back(call);
  if (call.site->kind != Kind::profiler) process.latest_of_thread[call.thread] = call;
}

void HostSweep::begin(const Idle& idle) {
  ProcessState& process = advance(*idle.process(), idle.from);
  // The thread may have made another call between the last launch and the end of its command.
  const Call& latest = process.latest_of_thread[idle.thread];
  const bool is_later = idle.before && latest.site && latest.start > idle.before_launched;
  process.gaps.push_back(
      {.idle = idle, .shown_until = idle.from, .last_call = is_later ? latest.site : idle.before});
}

HostSweep::ProcessState& HostSweep::advance(const model::Process& process, Time until) {
  advance(processes_[process.index], until);
  return processes_[process.index];
}

// Every open call has begun by the time up to which the gaps are shown, so only their ends matter here.
void HostSweep::advance(ProcessState& process, Time until) {
  for (OpenGap& open : process.gaps) {
    // The run may begin before this process's log does, and go on after it.
    const model::Process& logged = *process.process;
    const Time reached = std::min(until, open.idle.launched);
    const Time limit = open.idle.next ? reached : std::min(reached, logged.end);
    const Time unstarted = std::min(limit, logged.first_call);
    if (unstarted > open.shown_until)
      show_aside(open, unstarted, {.cause = Cause::host, .is_before_first_call = true},
                 seen_in(process, logged.pid, open.shown_until, unstarted));
    if (!logged.recorded.empty())
      show_aside(open, std::min(limit, logged.recorded.front().first), {Cause::unknown});
    show_stop(process, open, limit);
    while (open.shown_until < limit) {
      // The launching thread's innermost call, or else another's build or allocation, which it may await.
      const Call* chosen = nullptr;
      for (const Call& call : process.calls) {
        if (call.end <= open.shown_until) continue;
        const bool may_be_awaited = call.site->kind == Kind::build || call.site->kind == Kind::allocation;
        if (call.thread == open.idle.thread || (!chosen && may_be_awaited)) chosen = &call;
      }
      show(process, open, chosen, chosen ? std::min(chosen->end, limit) : limit);
    }
    show_aside(open, reached, {Cause::unknown});
  }
  std::erase_if(process.gaps, [&](const OpenGap& open) { return open.idle.launched <= until; });
  std::erase_if(process.calls, [&](const Call& call) { return call.end <= until; });
}

// Shows time that lies between no two calls.
void HostSweep::show_aside(OpenGap& open, Time until, const Reason& reason, const Seen& seen) {
  if (until > open.shown_until)
    open.idle.device->observer->interval(
        {std::exchange(open.shown_until, until), until, reason, open.idle.from, true, seen});
}

// A process that is suspended is in no call and on no line.
void HostSweep::show_stop(const ProcessState& process, OpenGap& open, Time limit) {
  const auto found = process.sample_of_thread.find(open.idle.thread);
  if (found == process.sample_of_thread.end() || found->second.state != model::ThreadState::stopped) return;
  show_aside(open, std::min(limit, found->second.end), {Cause::stopped});
}

Seen HostSweep::seen_in(const ProcessState& process, uint32_t thread, Time from, Time until) {
  const auto found = process.sample_of_thread.find(thread);
  return found != process.sample_of_thread.end() ? analysis::seen_in(found->second, from, until) : Seen();
}

// PyTorch runs the backward pass on a thread of its own, which has no lines. The thread that asked for it
// has.
Seen HostSweep::seen_in_gap(const ProcessState& process, const OpenGap& open, Time from, Time until) {
  Seen seen = seen_in(process, open.idle.thread, from, until);
  const model::Frame* const backward = open.idle.next ? open.idle.next->backward : nullptr;
  if (backward && !(seen.stack && seen.stack->users_frame())) {
    if (const Seen caller = seen_in(process, backward->thread, from, until);
        caller.stack && caller.stack->users_frame())
      seen = caller;
  }
  return seen;
}

// `call` is null for the host's own code.
void HostSweep::show(const ProcessState& process, OpenGap& open, const Call* call, Time until) {
  const Idle& idle = open.idle;
  Reason reason{Cause::host, idle.next, open.last_call};
  if (call) reason = {cause_of_call(*call->site), call->site, idle.before, idle.next};
  // A wait is itself the last thing before its gap, and our own work is on no line.
  if (reason.cause == Cause::blocking_call) reason.after = nullptr;
  if (reason.cause == Cause::communication) reason = {Cause::communication, reason.site};
  if (reason.cause == Cause::profiler) reason = {Cause::profiler};

  const Time from = std::exchange(open.shown_until, until);
  const bool is_new = reason.cause != open.reason.cause || reason.site != open.reason.site;
  open.reason = reason;
  idle.device->observer->interval(
      {from, until, reason, idle.from, is_new, call ? Seen() : seen_in_gap(process, open, from, until)});
  if (call && call->thread == idle.thread && reason.cause != Cause::profiler) open.last_call = call->site;
}

}  // namespace clprof::analysis
