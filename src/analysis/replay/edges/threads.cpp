#include "analysis/replay/edges/threads.hpp"

namespace clprof::analysis {
namespace {

using model::Kind;
using model::kNoTime;

constexpr size_t kRecentThreads = 64;
// A launch that takes longer does more than hand its command over.
constexpr Time kLongLaunch = 50'000;
// CUDA queues about a thousand launches before it holds the host.
constexpr size_t kFullQueue = 512;

// A call that returns so soon after a command's end was waiting for it, and did not only happen to overlap.
bool follows_closely(Time start, Time awaited_end, Time end) {
  return awaited_end > start && end - awaited_end <= (awaited_end - start) / 10 + kLongLaunch / 2;
}

}  // namespace

Threads::Threads(const Track& track, const GraphOptions& options, size_t reach, std::vector<Mark> marks)
    : track_(track), options_(options), queues_(track_, reach), code_(track_, queues_, std::move(marks)) {
  recent_.push_back(&thread_of(track_.process().pid));
}

// PyTorch runs a backward pass on a thread of its own, while the one that asked for it sleeps.
Threads::Thread& Threads::thread_of(uint32_t id, const model::Site* site) {
  const uint32_t asker = site && site->backward ? site->backward->thread : 0;
  if (latest_id_.second && latest_id_.first == id && (asker == 0 || asker == latest_id_.second->thread))
    return *latest_id_.second;
  Thread*& thread = by_id_[asker != 0 ? asker : id];
  if (!thread) {
    thread = &threads_.emplace_back();
    thread->thread = asker != 0 ? asker : id;
    thread->slot = track_.new_slot();
    thread->now = track_.begin();
  }
  latest_id_ = {id, thread};
  return *(by_id_[id] = latest_id_.second);
}

void Threads::begin(Time first_event) {
  has_begun_ = true;
  Thread& main = threads_.front();
  const model::Process& process = track_.process();
  const Time start = track_.within_run(
      std::min(process.recorded.empty() ? process.start : process.recorded[0].first, first_event));
  if (start > main.now) {
    track_.add({.length = track_.length(main.now, start), .to = main.slot},
               {.role = Role::absent, .stage = Stage::before_first_command});
    HostCode::skip(main, start);
  }
  code_.advance(main, main.now, nullptr);
}

void Threads::reach(Time time) {
  track_.now = time;
  if (!has_begun_) begin(time);
  if (in_calls_.empty()) return;
  std::erase_if(in_calls_, [&](Thread* each) { return each->open.end <= time && (close(*each), true); });
}

// The input has no edges between threads. But one that was silent through a run of another's calls, and is
// not known to have been computing, was waiting for that run to end.
bool Threads::waited_for(const Thread& thread, const Thread& other, Time until) const {
  constexpr uint64_t kLongRun = 8;
  if (other.open.site || other.now < thread.now) return false;
  const std::optional<bool> was_asleep = HostCode::was_asleep(thread, until);
  return (was_asleep == true && other.was_handed_turn) ||
         (was_asleep != false && std::min(thread.calls_in_a_row, other.calls_in_a_row) >= kLongRun);
}

void Threads::hand_over(Thread& thread, Time time, const model::Site* site) {
  Thread& other = *recent_[0];
  const bool is_new = thread.calls_in_a_row == 0;
  // With no samples of a new thread, those of the one that started it tell what went on.
  if (is_new && thread.samples.empty() && !other.open.site) code_.advance(other, time, site);
  thread.was_handed_turn = (is_new && other.now >= thread.now) || waited_for(thread, other, time);
  if (thread.was_handed_turn) {
    for (const Thread* each : recent_) {
      if (each != &thread && each->now >= thread.now && each->now <= other.now)
        track_.order(each->slot, thread.slot, 0, each == &other);
    }
    thread.after = other.after;
    HostCode::skip(thread, other.now);
  }
  thread.calls_in_a_row = 0;
  std::erase(recent_, &thread);
  if (recent_.size() == kRecentThreads) recent_.pop_back();
  recent_.insert(recent_.begin(), &thread);
}

void Threads::enter(Thread& thread, Time time, const model::Site* site) {
  if (recent_[0] != &thread) hand_over(thread, time, site);
  ++thread.calls_in_a_row;
  code_.advance(thread, time, site);
  if (site) thread.previous = std::exchange(thread.after, site);
}

// Some calls wait without saying so: a launch into a full queue, a copy from pageable memory, cudaFree.
Queues::End Threads::find_hidden_wait(const model::Site& site, Time start, Time end) const {
  const End last = queues_.ended_by(end);
  if (!last || last.time <= start) return {};
  const size_t backlog = queues_.backlog_at(end);
  const bool waited = backlog >= kFullQueue || (end - start >= kLongLaunch && model::is_copy(site.kind)) ||
                      (backlog == 0 && end - start >= kLongLaunch && follows_closely(start, last.time, end));
  return waited ? last : End();
}

// A call returns at the latest of its own end, and of the ends of what it awaits plus the time to wake.
void Threads::add_call(Thread& thread, const model::Site& site, Time end) {
  std::vector<End>& awaited = thread.awaited;
  std::erase_if(awaited, [&](const End& each) { return !queues_.can_reach(each); });
  const auto last = std::ranges::max_element(awaited, {}, &End::time);
  const bool has_waited = last != awaited.end() && last->time > thread.now;
  if (site.waits_for_device() && has_waited) track_.usual.wake.add(end - last->time);
  if (site.kind == Kind::sync && !has_waited) track_.usual.wait.add(end - thread.now);

  // A wait with nothing left to wait for does not hide the one before it, which the next code may depend on.
  if (site.kind == Kind::sync && !has_waited && thread.previous && thread.previous->waits_for_device())
    thread.after = thread.previous;

  const auto key = [&](Role role, const Edge& of) {
    return LabelKey{.site = &site,
                    .role = role,
                    .stage = track_.stage_at(end - of.length / 2),
                    .size = size_class(of.binds ? of.length : 0)};
  };
  const Edge own{.length = track_.length(thread.now, end), .binds = !has_waited, .to = thread.slot};
  track_.add(own, key(Role::call, own));
  for (const End& each : awaited) {
    const Edge wake{
        .length = track_.length(each.time, end), .binds = has_waited && &each == &*last, .to = thread.slot};
    queues_.await(each, wake, key(Role::wake, wake));
  }
  awaited.clear();
  HostCode::skip(thread, end);
}

void Threads::close(Thread& thread) {
  const model::HostCall call = std::exchange(thread.open, {});
  const model::Site& site = *call.site;
  for (const Link& link : thread.receives) {
    track_.receive(link, thread.slot, link.met > thread.now);
    thread.now = std::clamp(link.met, thread.now, call.end);
  }
  thread.receives.clear();
  if (site.kind != Kind::sync) {
    if (site.kind != Kind::communication) thread.awaited = {find_hidden_wait(site, thread.now, call.end)};
  } else if (thread.lacks_awaited || thread.awaited.empty()) {
    // It was most likely for the thread's own queue, or for whatever ended during it.
    if (thread.queue && thread.lacks_awaited)
      thread.awaited.push_back(Queues::ended_by(call.end, *thread.queue));
    if (const End last = queues_.ended_by(call.end); last.time > thread.now && last.queue != thread.queue)
      thread.awaited.push_back(last);
  }
  add_call(thread, site, call.end);
}

void Threads::take(const model::Launch& launch) {
  const model::Site& site = *launch.site;
  const Time called = track_.within_run(launch.called);
  const std::string* const ranges = options_.labels_ranges ? launch.ranges : nullptr;
  reach(called);
  if (launch.call_time < 0) return void(queues_.add(launch, std::nullopt, ranges));

  Thread& thread = thread_of(launch.thread, &site);
  // The other commands of a graph, and those that a library launches from within a call, add no call.
  const bool is_same_call = std::exchange(thread.launch, launch.call) == launch.call && launch.call != 0;
  if (is_same_call || thread.open.site || called < thread.now) {
    const bool is_early = launch.duration >= 0 && launch.start() < thread.now;
    thread.queue =
        queues_
            .add(launch, is_early ? std::nullopt : std::optional<Queues::Launcher>({thread.slot, thread.now}),
                 ranges)
            .queue;
    return;
  }

  enter(thread, called, &site);
  const Time returned = track_.within_run(called + launch.call_time);
  const bool is_timed = launch.duration >= 0;
  // A driver may also run a command within its launch, as under CUDA_LAUNCH_BLOCKING.
  const bool blocks =
      site.holds_host() || (is_timed && launch.call_time >= kLongLaunch && launch.start() < returned &&
                            launch.end <= returned + kLongLaunch &&
                            (model::is_copy(site.kind) || follows_closely(called, launch.end, returned)));
  if (!blocks && (!is_timed || launch.start() >= returned)) {
    const bool may_wait = launch.call_time > 2 * track_.usual.launch.mean();
    const End awaited = may_wait ? find_hidden_wait(site, called, returned) : End();
    if (awaited || launch.call_time >= kLongLaunch) {
      thread.awaited = {awaited};
      add_call(thread, site, returned);
    }
  }
  if (!blocks && thread.now == called) {
    track_.usual.launch.add(launch.call_time);
    thread.in_launch_until = returned;
  }
  const End end = queues_.add(launch, Queues::Launcher{thread.slot, thread.now}, ranges);
  thread.queue = end.queue;
  if (!blocks) return;
  thread.awaited = {end.time <= returned + kLongLaunch ? end : Queues::ended_by(returned, *end.queue)};
  add_call(thread, site, returned);
}

void Threads::take(const model::HostCall& call) {
  const model::Site& site = *call.site;
  if (site.kind == Kind::range && call.end != kNoTime) {
    last_range_end_ = std::max(last_range_end_, call.end);
    if (site.name->starts_with(model::kDataLoaderPrefix) ||
        (options_.follows_range && options_.follows_range(site))) {
      reach(call.start);
      code_.follow_range(thread_of(call.thread), call);
    }
  }
  const Time start = track_.within_run(call.start);
  const Time end =
      std::max(track_.within_run(std::min(call.end, std::max(site.process->end, call.start))), start);
  // A blocking copy comes as a launch too.
  if (log::is_command(site.kind) || model::is_annotation(site.kind) ||
      (site.kind == Kind::other_call && end - start < model::kLongCall))
    return;
  reach(start);
  Thread& thread = thread_of(call.thread, &site);
  if (thread.open.site || start < thread.now) return;
  // Our own work is on no line, so the code around it is not named after it.
  enter(thread, start, site.kind != Kind::profiler ? &site : nullptr);
  thread.open = call;
  thread.open.end = end;
  thread.lacks_awaited = false;
  in_calls_.push_back(&thread);
}

void Threads::take(const model::Wait& wait) {
  if (wait.by == model::Wait::By::launch) return queues_.list(wait);
  Thread& thread = thread_of(wait.thread);
  if (wait.by == model::Wait::By::poll) return take_poll(thread, wait);
  if (!thread.open.site || thread.open.id != wait.waiting) return;
  const End end = queues_.end_of(wait);
  // An out-of-order queue may have been given more since.
  const bool is_known = end && (end.time <= thread.open.end || !end.site->queue->out_of_order);
  is_known ? thread.awaited.push_back(end) : void(thread.lacks_awaited = true);
}

// A thread that finds a command finished just after its end, having long made no call, was spinning on it.
void Threads::take_poll(Thread& thread, const model::Wait& poll) {
  const Time time = track_.within_run(poll.time);
  reach(time);
  const End end = queues_.end_of(poll);
  if (thread.open.site || !thread.queue || !queues_.can_reach(end) || end.time > time ||
      time - thread.now < kLongStretch || !follows_closely(thread.now, end.time, time))
    return;
  queues_.await(end, {.length = track_.length(end.time, time), .to = thread.slot},
                {.site = end.site, .role = Role::wake, .stage = track_.stage_at(time)});
  HostCode::skip(thread, time);
}

void Threads::take(const model::HostSample& sample) {
  const model::Process& process = track_.process();
  if (has_begun_) reach(sample.start);
  const bool calls = sample.thread == process.pid || process.calling_threads.contains(sample.thread);
  Thread* const own = calls ? &thread_of(sample.thread) : nullptr;
  if (own && own->thread == sample.thread) HostCode::take(*own, sample);
  for (Thread* each : recent_) {
    if (each != own) each->sleeps.take_helper(sample);
  }
}

void Threads::take(const Link& link) {
  if (link.command != kNoTime) return queues_.expect(link);
  if (link.is_of_process && link.is_post) return at_end_.push_back(link);
  Thread& thread = thread_of(link.thread);
  if (link.is_of_process) {
    track_.receive(link, thread.slot, true);
    return HostCode::skip(thread, track_.within_run(link.met));
  }
  // A message may be ended by another thread than the one that began it.
  if (!link.is_post) {
    Thread* const waiting = thread.open.site ? &thread : in_calls_.empty() ? nullptr : in_calls_.back();
    return waiting ? waiting->receives.push_back(link) : track_.receive(link, unused_, false);
  }
  const Time time = track_.within_run(link.time);
  if (!thread.open.site || thread.open.start < time) reach(time);
  if (!thread.open.site) enter(thread, time, nullptr);
  track_.post(link, thread.slot, track_.length(time, thread.now));
}

// The process ends with the code after its last call, unless it only waited for its device.
Time Threads::finish() {
  reach(kNoTime);
  Thread& main = threads_.front();
  const End& last = queues_.latest();
  Time end = track_.within_run(std::max(track_.process().end, last.time));
  for (const Thread* each : recent_) end = std::max(end, each->now);
  Thread& ending = **std::ranges::max_element(
      recent_, {}, [&](const Thread* each) { return std::pair(each->queue || each == &main, each->now); });
  const Time host_end = std::min(std::max({ending.now, ending.in_launch_until, last_range_end_}), end);
  const bool has_waited = follows_closely(host_end, last.time, end);
  // That code comes after the other threads' work too. A helper that is still calling does not hold it up.
  for (const Thread* each : recent_) {
    if (each != &ending && each->now <= ending.now) track_.order(each->slot, ending.slot);
  }
  code_.advance(ending, has_waited ? host_end : end, nullptr);
  const Slot commands = queues_.join_all();
  track_.order(commands, ending.slot, 0, has_waited);
  if (has_waited) HostCode::skip(ending, last.time);
  code_.advance(ending, end, nullptr);
  for (const Link& link : at_end_)
    track_.post(link, ending.slot, track_.length(track_.within_run(link.met), end));
  track_.add({.label = Graph::kEndMark, .op = Edge::mark, .from = ending.slot});
  track_.graph().tape.close_block(track_.process().index, end);
  return end;
}

}  // namespace clprof::analysis
