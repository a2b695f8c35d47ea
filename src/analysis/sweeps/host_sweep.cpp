#include "analysis/sweeps/host_sweep.hpp"

#include <algorithm>

namespace clprof::analysis {
namespace {

using trace::Kind;

// More calls than this are never under way at once, unless a log is damaged.
constexpr size_t kMostOpenCalls = 1024;
constexpr uint64_t kRepeatedBuilds = 3;

Cause cause_of(const trace::Site& site) {
  switch (site.kind) {
    case Kind::build: return Cause::build;
    case Kind::allocation: return Cause::allocation;
    case Kind::profiler: return Cause::profiler;
    default: return Cause::blocking_call;
  }
}

}  // namespace

void HostSweep::add(const trace::HostCall& call) {
  const trace::Site& site = *call.site;
  const bool holds_thread =
      site.holds_host() || site.kind == Kind::sync || cause_of(site) != Cause::blocking_call;
  if (!holds_thread) return;
  if (site.kind == Kind::build) ++builds_at_.get(*places_.of(&site));
  events_.add({.from = call.start, .launched = call.end, .next = &site, .thread = call.thread});
}

void HostSweep::run() {
  std::deque<ProcessState> processes;
  events_.drain([&](const Gap& gap) {
    const size_t index = (gap.next ? gap.next : gap.before)->process->index;
    if (index >= processes.size()) processes.resize(index + 1);
    ProcessState& process = processes[index];
    advance(process, gap.from);
    if (gap.account) {
      // The thread may have made another call between the last launch and the end of its command.
      const Call& latest = process.latest_of_thread[gap.thread];
      const bool is_later = gap.before && latest.site && latest.start > gap.before_launched;
      process.gaps.push_back(
          {.gap = gap, .booked_until = gap.from, .last_call = is_later ? latest.site : gap.before});
    } else if (process.calls.size() < kMostOpenCalls) {
      process.calls.push_back({gap.next, gap.from, gap.launched, gap.thread});
      if (gap.next->kind != Kind::profiler) process.latest_of_thread[gap.thread] = process.calls.back();
    }
  });
  for (ProcessState& process : processes) advance(process, trace::kNoTime);
}

// Every open call has begun by the time up to which the gaps are booked, so only their ends matter here.
void HostSweep::advance(ProcessState& process, Time until) {
  for (OpenGap& open : process.gaps) {
    const Time limit = std::min(until, open.gap.launched);
    while (open.booked_until < limit) {
      // The launching thread's innermost call, or else another's build or allocation, which it may await.
      const Call* chosen = nullptr;
      for (const Call& call : process.calls) {
        if (call.end <= open.booked_until) continue;
        const bool may_be_awaited = call.site->kind == Kind::build || call.site->kind == Kind::allocation;
        if (call.thread == open.gap.thread || (!chosen && may_be_awaited)) chosen = &call;
      }
      book(open, chosen, chosen ? std::min(chosen->end, limit) : limit);
    }
    if (open.gap.launched <= until) claim(open);
  }
  std::erase_if(process.gaps, [&](const OpenGap& open) { return open.gap.launched <= until; });
  std::erase_if(process.calls, [&](const Call& call) { return call.end <= until; });
}

void HostSweep::book(OpenGap& open, const Call* call, Time until) {
  Account& account = *open.gap.account;
  Reason reason{Cause::host, open.gap.next, open.last_call};
  if (call) reason = {cause_of(*call->site), call->site, open.gap.before, open.gap.next};
  // A wait is itself the last thing before its gap, and our own work is on no line.
  if (reason.cause == Cause::blocking_call) reason.after = nullptr;
  if (reason.cause == Cause::profiler) reason = {Cause::profiler};
  const Time from = std::exchange(open.booked_until, until), time = account.book.recorded(from, until);
  const bool is_new = reason.cause != open.reason.cause || reason.site != open.reason.site;
  const Place* const place = places_.of(call ? call->site : open.last_call);
  account.book.book(from, until, reason, std::exchange(open.counted[call != nullptr], place) != place);
  open.reason = reason;
  open.stretch = is_new ? time : open.stretch + time;

  if (!call) {
    open.host += time;
    if (open.stretch > open.longest_host.time) open.longest_host = {open.last_call, open.stretch};
    return;
  }
  if (call->thread == open.gap.thread && reason.cause != Cause::profiler) open.last_call = call->site;
  if (reason.cause == Cause::build) {
    open.build = {call->site, open.build.time + time};
  } else if (reason.cause == Cause::blocking_call) {
    if (!open.wait_drained_device) open.wait.site = call->site;
    open.wait.time += time;
    open.wait_drained_device |= call->start <= open.gap.from;
  } else if (reason.cause == Cause::allocation && account.book.phase_at(from) == Phase::steady) {
    account.losses.claim(Rule::allocation_in_loop, {.time = time, .count = is_new, .site = call->site});
  }
}

// Frameworks do much around a build, and drivers finish it at the first launch, so all of the gap is its
// cost.
bool HostSweep::is_rebuild(const OpenGap& open) {
  constexpr Time kMostHostPerBuild = 10;
  return open.build.site && builds_at_.get(*places_.of(open.build.site)) >= kRepeatedBuilds &&
         open.build.time >= open.host / kMostHostPerBuild;
}

void HostSweep::claim(const OpenGap& open) {
  const Gap& gap = open.gap;
  Losses& losses = gap.account->losses;
  if (!gap.next || gap.from < gap.account->first_kernel) return;
  const bool is_steady = gap.account->book.phase_at(gap.from) == Phase::steady;
  if (is_rebuild(open)) {
    const Time time = open.build.time + open.host + gap.latency;
    if (is_steady) losses.claim(Rule::build_in_loop, {time, 1, open.build.time, 0, open.build.site});
    return;
  }
  const bool has_host_work = open.longest_host.time >= kHostWork;
  if (has_host_work) {
    losses.claim(is_steady ? Rule::host_work : Rule::slow_start,
                 {.time = open.host, .count = 1, .site = gap.next, .wait = open.wait.site},
                 open.longest_host.site);
  }
  if (!is_steady) return;

  // What is left is the price of feeding the device one command at a time.
  Loss loss{
      .time = (has_host_work ? 0 : open.host) + open.wait.time + gap.latency, .count = 1, .site = gap.next};
  const bool follows_wait = open.wait_drained_device || open.wait.time > open.host;
  if (gap.next_is_small_copy && (gap.before_is_small_copy || !(follows_wait || gap.next->holds_host()))) {
    losses.claim(Rule::small_copies, {.time = loss.time, .site = gap.next});
  } else if (follows_wait) {
    loss.site = open.wait.site;
    losses.claim(Rule::sync_in_loop, loss);
  } else if (gap.next->holds_host()) {
    losses.claim(Rule::sync_in_loop, {.time = loss.time, .site = gap.next});
  } else {
    // A long latency is the driver compiling or loading, which fewer launches would not spare.
    loss.time -= std::max<Time>(gap.latency - kHostWork, 0);
    losses.claim(Rule::launch_bound, loss);
  }
}

}  // namespace clprof::analysis
