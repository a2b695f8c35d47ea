#include "input/waits.hpp"

#include <algorithm>

namespace clprof::input {
namespace {

// Later work of a queue covers the earlier, so events never make a list longer than the queues are many.
void add_work(const Waits::Work& work, Waits::Awaited& to) {
  const auto covered = std::ranges::find_if(to, [&](const Waits::Work& each) {
    return each.queue == work.queue && (work.queue || each.call == work.call);
  });
  if (covered == to.end()) return to.push_back(work);
  if (covered->place < work.place) *covered = work;
}

}  // namespace

bool drains_device(std::string_view call) {
  return std::ranges::any_of(std::array{"CtxSynchronize", "DeviceSynchronize", "SynchronizeDevice"},
                             [&](const char* part) { return call.find(part) != call.npos; });
}

bool waits_for_context(const Site& site) {
  return site.kind == Kind::sync && site.api != Api::opencl && drains_device(*site.call);
}

bool is_barrier(const Site& site) {
  return site.kind == Kind::marker && (*site.name == "barrier" || *site.name == "wait for events");
}

void Waits::record_event(uint64_t event, std::optional<uint64_t> queue) {
  Awaited awaited;
  if (queue) add_queue(*queue, awaited);
  events_.set(event, awaited);
}

void Waits::await_event(uint64_t event, uint64_t queue) { add_event(event, queues_[queue].events); }

void Waits::add_event(uint64_t event, Awaited& to) const {
  const Awaited* const awaited = events_.find(event);
  if (!awaited) return add_work({}, to);
  for (const Work& work : *awaited) add_work(work, to);
}

void Waits::add_queue(uint64_t queue, Awaited& to) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) return;
  for (const Work& work : found->second.events) add_work(work, to);
  if (found->second.latest.queue) add_work(found->second.latest, to);
}

// No input says which context a thread waited for, so that is known only if there is one.
void Waits::add_context(Awaited& to) const {
  Awaited all;
  for (const auto& [number, state] : queues_) {
    const Queue* const queue = state.latest.queue;
    if (!queue) continue;
    if (!all.empty() && (queue->device != all[0].queue->device || queue->context != all[0].queue->context))
      return add_work({}, to);
    all.push_back(state.latest);
  }
  to.insert(to.end(), all.begin(), all.end());
}

// Out of order, a marker with no wait list follows all before it, and anything else follows the last barrier.
void Waits::launched(const HostCall& call, uint64_t queue, const Awaited& listed) {
  const Site& site = *call.site;
  QueueState& state = queues_[queue];
  show(Wait::By::launch, call, listed);
  if (site.waits) show(Wait::By::launch, call, Work());
  for (const Work& work : state.events) {
    if (work.queue != site.queue) show(Wait::By::launch, call, work);
  }
  state.events.clear();
  if (site.queue->out_of_order) {
    const bool follows_all = site.kind == Kind::marker && listed.empty() && !site.waits;
    if (const Work before = follows_all ? state.latest : Work{state.barrier}; before.call != 0)
      show(Wait::By::launch, call, before);
    if (is_barrier(site)) state.barrier = call.id;
  }
  state.latest = {call.id, site.queue, state.latest.place + 1};
  if (site.holds_host()) show(Wait::By::call, call, Work{call.id});
}

void Waits::show(Wait::By by, const HostCall& call, const Awaited& awaited) const {
  for (const Work& work : awaited) show(by, call, work);
}

void Waits::show(Wait::By by, const HostCall& call, const Work& work) const {
  show_({&process_, call.id, work.call, work.queue, call.start, call.thread, by});
}

}  // namespace clprof::input
