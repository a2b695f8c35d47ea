#include "input/clprof/edges/dependencies.hpp"

#include <algorithm>
#include <utility>

namespace clprof::input {
namespace {

// Of a longer list of waits, or of commands before a barrier, the latest are kept.
constexpr size_t kLongestList = 256;
// A graph launch's commands come one by one, so a wait is settled only after this many more.
constexpr uint64_t kSettlingDelay = 4096;

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
  if (list.size() > kLongestList) list.erase(list.begin(), list.end() - kLongestList);
}

}  // namespace

void Dependencies::record(const log::Entry& entry) {
  if (const auto event = entry.as<log::EventRecord>()) {
    events_[event->event] =
        std::make_shared<Awaited>(Awaited{all_before(queues_[definitions_.find_queue(event->queue)])});
  } else if (const auto wait = entry.as<log::WaitRecord>(); wait && wait->queue == 0) {
    append(awaited_by_thread_[entry.thread], {wait->call});
  } else if (wait) {
    const Queue* const queue = definitions_.find_queue(wait->queue);
    if (const auto known = events_.find(wait->event); queue && known != events_.end())
      append(queues_[queue].waits, {known->second});
  }
}

void Dependencies::host_call(uint64_t id, const HostCall& host_call) {
  const Site& site = *host_call.site;
  if (site.kind == Kind::signal) {
    Call& call = calls_[id];
    call.times = {&site, host_call.start, host_call.start, host_call.thread};
    return end(id, call);
  }
  if (!log::is_command(site.kind)) return;
  const auto listed = awaited_by_thread_.extract(host_call.thread);
  if (host_call.call_id == 0) return;
  Call& call = calls_[id];
  for (size_t i = 0; listed && i < listed.mapped().size(); ++i)
    call.waits.push_back(wait_for(listed.mapped()[i]));
  if (site.kind == Kind::marker) return add_marker(id, site, call);

  QueueState& queue = queues_[site.queue];
  append(call.waits, queue.waits);
  if (!site.queue->out_of_order) {
    queue.latest.clear();
    queue.waits.clear();
  }
  append(queue.latest, {id});
}

Dependencies::Wait Dependencies::wait_for(uint64_t call) const {
  const auto known = calls_.find(call);
  return known != calls_.end() && known->second.stands_for ? known->second.stands_for
                                                           : std::make_shared<Awaited>(Awaited{{call}});
}

std::vector<uint64_t> Dependencies::all_before(const QueueState& queue) {
  std::vector<uint64_t> calls;
  for (const Wait& wait : queue.waits) append(calls, wait->calls);
  append(calls, queue.latest);
  return calls;
}

// Out of order, one with a wait list follows only that and the last barrier, and only a barrier holds others
// up.
void Dependencies::add_marker(uint64_t id, const Site& site, Call& call) {
  QueueState& queue = queues_[site.queue];
  const bool is_in_order = !site.queue->out_of_order,
             follows_all = is_in_order || (call.waits.empty() && !site.waits);
  std::vector<uint64_t> before = all_before(follows_all ? queue : QueueState{.waits = queue.waits});
  for (const Wait& wait : call.waits) append(before, wait->calls);
  call.stands_for = std::make_shared<Awaited>(Awaited{before, id});
  if (is_in_order) return append(queue.waits, call.waits);
  if (follows_all) call.waits = {std::make_shared<Awaited>(Awaited{before})};
  if (!is_barrier(site)) return;
  queue.waits = {call.stands_for};
  if (follows_all) queue.latest.clear();
}

void Dependencies::command(uint64_t id, const Command& command) {
  ++commands_;
  if (const auto known = calls_.find(id); known != calls_.end()) {
    Call& call = known->second;
    if (command.status == Status::ok) {
      const Dependency::Side times{command.site, command.start, command.end(), 0, command.call_start};
      if (!call.times.site || times.end > call.times.end) call.times = times;
      if (!call.waits.empty())
        finished_.push_back({times, std::exchange(call.waits, {}), commands_ + kSettlingDelay});
    }
    end(id, call);
  }
  // Each queue's times are collected apart, so those of what was awaited may be still to come.
  for (; !finished_.empty() && finished_.front().due <= commands_; finished_.pop_front()) {
    Finished& first = finished_.front();
    if (is_known(first)) {
      show(first);
    } else {
      finished_.push_back({first.waiting, std::move(first.waits), commands_ + kSettlingDelay});
    }
  }
}

void Dependencies::end(uint64_t id, Call& call) {
  if (std::exchange(call.is_in_flight, false)) ended_.push_back(id);
  if (ended_.size() <= kMostRemembered) return;
  calls_.erase(ended_.front());
  ended_.pop_front();
}

bool Dependencies::is_known(const Finished& finished) const {
  const auto is_in_flight = [this](uint64_t id) {
    const auto known = calls_.find(id);
    return known != calls_.end() && known->second.is_in_flight;
  };
  return std::ranges::none_of(
      finished.waits, [&](const Wait& wait) { return std::ranges::any_of(wait->calls, is_in_flight); });
}

void Dependencies::show(const Finished& finished) {
  const auto times_of = [this](uint64_t id) {
    const auto known = calls_.find(id);
    return known != calls_.end() ? known->second.times : Dependency::Side();
  };
  const Queue* const queue = finished.waiting.site->queue;
  std::vector<Dependency::Side> shown;
  for (const Wait& wait : finished.waits) {
    Dependency::Side last;
    for (const uint64_t id : wait->calls) {
      if (const Dependency::Side times = times_of(id); times.site && (!last.site || times.end > last.end))
        last = times;
    }
    const auto is_same = [&](const Dependency::Side& each) {
      return each.site == last.site && each.start == last.start;
    };
    if (!last.site || (last.site->queue == queue && !queue->out_of_order) ||
        std::ranges::any_of(shown, is_same))
      continue;
    shown.push_back(last);
    visitor_.dependency({finished.waiting, last, std::max(last.end, times_of(wait->marker).end)});
  }
}

void Dependencies::finish() {
  for (const Finished& each : std::exchange(finished_, {})) show(each);
}

}  // namespace clprof::input
