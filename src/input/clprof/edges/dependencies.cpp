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

void Dependencies::wait(const Wait& wait) {
  if (wait.by != Wait::By::launch || wait.awaited == 0) return;
  const auto known = calls_.find(wait.awaited);
  if (wait.queue && wait.queue->out_of_order) {
    append(listed_, {std::make_shared<Awaited>(Awaited{queues_[wait.queue].latest})});
  } else if (known != calls_.end() && known->second.stands_for) {
    append(listed_, {known->second.stands_for});
  } else {
    append(listed_, {std::make_shared<Awaited>(Awaited{{wait.awaited}})});
  }
}

void Dependencies::host_call(const HostCall& host_call) {
  const Site& site = *host_call.site;
  const uint64_t id = host_call.id;
  if (site.kind == Kind::signal) {
    Call& call = calls_[id];
    call.times = {&site, host_call.start, host_call.start, host_call.thread};
    return end(id, call);
  }
  if (host_call.call_id == 0) return;
  Call& call = calls_[id];
  append(call.waits, std::exchange(listed_, {}));
  if (site.kind == Kind::marker) return add_marker(id, site, call);

  QueueState& queue = queues_[site.queue];
  append(call.waits, std::exchange(queue.waits, {}));
  if (!site.queue->out_of_order) queue.latest.clear();
  append(queue.latest, {id});
}

std::vector<uint64_t> Dependencies::all_before(const QueueState& queue) {
  std::vector<uint64_t> calls;
  for (const Group& wait : queue.waits) append(calls, wait->calls);
  append(calls, queue.latest);
  return calls;
}

void Dependencies::add_marker(uint64_t id, const Site& site, Call& call) {
  QueueState& queue = queues_[site.queue];
  const bool is_in_order = !site.queue->out_of_order;
  std::vector<uint64_t> before = is_in_order ? all_before(queue) : std::vector<uint64_t>();
  for (const Group& wait : call.waits) append(before, wait->calls);
  call.stands_for = std::make_shared<Awaited>(Awaited{before, id});
  if (is_in_order) return append(queue.waits, call.waits);
  // A marker that follows all of the queue follows this one too, and so what this one waits for.
  std::vector<uint64_t> known = queue.latest;
  std::ranges::sort(known);
  std::erase_if(before, [&](uint64_t each) { return std::ranges::binary_search(known, each); });
  append(queue.latest, before);
}

void Dependencies::command(const Command& command) {
  const uint64_t id = command.launch;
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
      finished.waits, [&](const Group& wait) { return std::ranges::any_of(wait->calls, is_in_flight); });
}

void Dependencies::show(const Finished& finished) {
  const auto times_of = [this](uint64_t id) {
    const auto known = calls_.find(id);
    return known != calls_.end() ? known->second.times : Dependency::Side();
  };
  const Queue* const queue = finished.waiting.site->queue;
  std::vector<Dependency::Side> shown;
  for (const Group& wait : finished.waits) {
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
