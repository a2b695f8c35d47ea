#include "analysis/replay/edges/queues.hpp"

#include <bit>

namespace clprof::analysis {
namespace {

using model::Launch;

// Waits that the input does not name are looked for among so many queues.
constexpr size_t kRecentQueues = 32;

}  // namespace

Queues::Queues(Track& track, size_t reach) : track_(track), reach_(reach), by_call_(std::bit_ceil(reach)) {}

Queues::State& Queues::state_of(const model::Queue& queue) {
  if (!recent_.empty() && recent_[0].first == &queue) return *recent_[0].second;
  const auto [entry, is_new] = states_.try_emplace(&queue);
  State& state = entry->second;
  if (is_new) state = {.slot = track_.new_slot(), .last = {.time = track_.begin(), .queue = &state}};
  std::erase(recent_, std::pair(&queue, &state));
  if (recent_.size() == kRecentQueues) recent_.pop_back();
  recent_.emplace(recent_.begin(), &queue, &state);
  return state;
}

Queues::End Queues::end_of(const model::Wait& wait) {
  if (wait.queue) {
    const auto found = states_.find(wait.queue);
    if (found != states_.end() && wait.queue->out_of_order) return found->second.last;
  }
  const Launched& launched = by_call_[wait.awaited & (by_call_.size() - 1)];
  return wait.awaited != 0 && launched.call == wait.awaited ? launched.end : End();
}

Queues::End Queues::ended_by(Time time, const State& queue) {
  if (queue.last.time <= time) return queue.last;
  const auto later = std::ranges::upper_bound(queue.ahead, time, {}, &End::time);
  return later != queue.ahead.begin() ? *std::prev(later) : End();
}

Queues::End Queues::ended_by(Time time) const {
  End latest;
  for (const auto& [queue, state] : recent_) {
    if (const End end = ended_by(time, *state); can_reach(end) && end.time > latest.time) latest = end;
  }
  return latest;
}

size_t Queues::backlog_at(Time time) const {
  size_t count = 0;
  for (const auto& [queue, state] : recent_)
    count += state->ahead.end() - std::ranges::upper_bound(state->ahead, time, {}, &End::time);
  return count;
}

void Queues::await(const End& end, Edge edge, const LabelKey& key) {
  const bool is_last = end.command == end.queue->last.command;
  edge.op = is_last ? Edge::join : Edge::await;
  edge.from = is_last ? end.queue->slot : commands_ - end.command;
  size_t& needed = track_.graph().needs[track_.process().index].commands;
  if (!is_last) needed = std::max<size_t>(needed, edge.from + 1);
  track_.add(edge, key);
}

Slot Queues::join_all() {
  for (State* queue : unjoined_) {
    track_.order(queue->slot, all_, 0, queue->last.time >= all_end_);
    all_end_ = std::max(all_end_, queue->last.time);
    queue->is_unjoined = false;
  }
  unjoined_.clear();
  return all_;
}

void Queues::find_awaited(const Launch& launch) {
  awaited_.clear();
  lacks_awaited_ = launch.site->waits;
  if (listed_.empty()) return;
  for (const model::Wait& wait : listed_) {
    if (wait.waiting != launch.call) continue;
    const End end = end_of(wait);
    can_reach(end) ? awaited_.push_back(end) : void(lacks_awaited_ = true);
  }
  std::erase_if(listed_, [&](const model::Wait& wait) {
    return wait.waiting == launch.call || wait.time < launch.called;
  });
}

// A command that was ready long before it started, and started just as another ended, was waiting for that
// one. CUDA's default stream and the nodes of a graph wait so with no event, and many traces lack events. A
// kernel that waits for room on the device starts a little before the other's end.
void Queues::infer_awaited(Time ready, Time start, const State* own) {
  constexpr Time kLeastDelay = 10'000, kLongestHandOver = 50'000;
  if (start - ready < kLeastDelay) return;
  for (const Time limit : {start, start + std::min((start - ready) / 10, Track::kClockError)}) {
    const End other = ended_by(limit);
    const Time delay = other.time - ready, hand_over = start - other.time;
    if (other && other.queue != own && hand_over < delay &&
        hand_over < std::max(kLongestHandOver, delay / 10))
      return awaited_.push_back(other);
  }
}

// A command starts at the latest of its launch plus a latency, and of the ends before it plus a gap. `after`
// is its queue, unless it did not have to wait its turn.
void Queues::add_start(const Launch& launch, const std::optional<Launcher>& launcher, State* after, Slot slot,
                       Time start) {
  Track::Usual& usual = track_.usual;
  const Time free = after ? after->last.time : track_.begin();
  const Time arrived = launcher ? launcher->time + usual.latency.mean() : track_.begin();
  const auto last_awaited = [&] { return std::ranges::max_element(awaited_, {}, &End::time); };
  const auto unblocked = [&] { return awaited_.empty() ? free : std::max(free, last_awaited()->time); };
  if (recent_.size() > 1 || !after) infer_awaited(std::max(arrived, unblocked()), start, after);

  const Time ready = unblocked();
  const bool is_late = launcher && (ready <= launcher->time || arrived > ready + usual.gap.mean());
  if (launcher && ready <= launcher->time) usual.latency.add(start - launcher->time);
  if (!is_late && ready - arrived > usual.latency.mean()) usual.gap.add(start - ready);

  const Stage stage = track_.stage_at(start);
  // A long delay with no known cause, such as compiling, holds the queue: an earlier launch would not hide
  // it.
  constexpr Time kLongDelay = 1'000'000;
  const Time due = is_late ? arrived : ready + usual.gap.mean();
  const Time delay = start - due >= kLongDelay ? start - due : 0;
  const auto edge = [&](Time from, bool binds) {
    return Edge{.length = track_.length(from, start - delay), .binds = binds, .to = slot};
  };
  const auto key = [&](Role role, const Edge& of, const model::Site* awaited = nullptr) {
    return LabelKey{.site = launch.site,
                    .after = awaited,
                    .role = role,
                    .stage = stage,
                    .size = of.binds && of.length >= kLongStretch};
  };
  if (!after) track_.add({.op = Edge::copy, .from = 0, .to = slot});
  const Edge gap = edge(free, !is_late && ready == free);
  track_.add(gap, key(Role::gap, gap));
  for (const End& end : awaited_) {
    const Edge wait = edge(end.time, !is_late && ready != free && &end == &*last_awaited());
    if (end.queue != after) await(end, wait, key(Role::dependency, wait, end.site));
  }
  if (launcher) {
    Edge latency = edge(launcher->time, is_late);
    latency.op = Edge::join;
    latency.from = launcher->slot;
    track_.add(latency, key(Role::latency, latency));
  }
  const Edge held{.length = track_.length(start - delay, start), .to = slot};
  if (delay != 0) track_.add(held, key(lacks_awaited_ ? Role::dependency : Role::latency, held));
}

// A kernel of a collective begins its own work when the last rank's has started. Returns that time.
Time Queues::meet(Slot slot, Time came, Time start, Time end) {
  Time met = start;
  for (const Link& link : links_) {
    if (link.command == came && link.is_post) track_.post(link, slot, start - came);
  }
  for (const Link& link : links_) {
    if (link.command != came || link.is_post) continue;
    track_.receive(link, slot, link.met > met);
    met = std::clamp(link.met, met, end);
  }
  std::erase_if(links_, [&](const Link& link) { return link.command == came; });
  return met;
}

Queues::End Queues::add(const Launch& launch, const std::optional<Launcher>& launcher,
                        const std::string* ranges) {
  State& queue = state_of(*launch.site->queue);
  find_awaited(launch);
  if (launch.duration < 0) {
    // It has no times, as is usual for a marker, but it still holds its queue until its events have ended.
    Time end = queue.last.time;
    track_.graph().untimed += launch.site->kind != model::Kind::marker;
    for (const End& each : awaited_) {
      await(each, {.binds = each.time > end, .to = queue.slot},
            {.site = launch.site, .after = each.site, .role = Role::dependency});
      end = std::max(end, each.time);
    }
    track_.add({.op = Edge::run, .to = queue.slot});
    return remember(launch, queue, end);
  }

  const Time end = track_.within_run(launch.end);
  const bool is_in_turn = !launch.site->queue->out_of_order && end >= queue.last.time;
  // A kernel may begin before the one ahead of it has ended. Only the rest of it is then its own.
  Time start = std::max(track_.within_run(launch.start()), is_in_turn ? queue.last.time : 0);
  const Slot slot = is_in_turn ? queue.slot : spare_;
  add_start(launch, launcher, is_in_turn ? &queue : nullptr, slot, start);
  if (!links_.empty() && launch.site->communicates) start = meet(slot, launch.start(), start, end);
  const bool is_small = model::is_copy(launch.site->kind) && launch.bytes != 0 && launch.bytes < kSmallCopy;
  Label& work = track_.add({.length = track_.length(start, end), .op = Edge::run, .to = slot},
                           {.site = launch.site,
                            .ranges = ranges,
                            .role = Role::work,
                            .stage = track_.stage_at(start),
                            .size = !is_small});
  work.bytes += launch.bytes;
  work.in_a_row += std::exchange(was_small_, is_small) && is_small;
  if (!is_in_turn) track_.order(spare_, queue.slot, 0, end >= queue.last.time);
  return remember(launch, queue, end);
}

Queues::End Queues::remember(const Launch& launch, State& queue, Time time) {
  const End end{++commands_, time, &queue, launch.site};
  if (time >= queue.last.time) queue.last = end;
  if (time >= latest_.time) latest_ = end;
  if (!std::exchange(queue.is_unjoined, true)) unjoined_.push_back(&queue);

  std::deque<End>& ahead = queue.ahead;
  while (ahead.size() > 1 && (ahead[1].time < launch.called || ahead.size() >= reach_)) ahead.pop_front();
  queue.last.command == end.command
      ? ahead.push_back(end)
      : void(ahead.insert(std::ranges::upper_bound(ahead, time, {}, &End::time), end));
  // The commands of a graph come in order of their ends.
  by_call_[launch.call & (by_call_.size() - 1)] = {launch.call, end};
  return end;
}

}  // namespace clprof::analysis
