#include "input/clprof/edges/log_waits.hpp"

namespace clprof::input {

inline LogWaits::Thread& LogWaits::thread(uint32_t id) {
  if (!last_thread_ || last_thread_->first != id) last_thread_ = &*threads_.try_emplace(id).first;
  return last_thread_->second;
}

void LogWaits::record(const log::Entry& entry) {
  using How = log::AwaitedRecord::How;
  if (const auto event = entry.as<log::EventRecord>()) {
    const Queue* const queue = definitions_.find_queue(event->queue);
    waits_.record_event(event->event, queue ? std::optional(queue->index) : std::nullopt);
  } else if (const auto wait = entry.as<log::WaitRecord>(); wait && wait->queue == 0) {
    add_awaited({.call = wait->call}, thread(entry.thread).listed);
  } else if (wait) {
    if (const Queue* const queue = definitions_.find_queue(wait->queue))
      waits_.await_event(wait->event, queue->index);
  } else if (const auto awaited = entry.as<log::AwaitedRecord>(); awaited && awaited->how == How::blocked) {
    add_awaited(*awaited, thread(entry.thread).blocked);
    thread(entry.thread).is_named = true;
  } else if (awaited && awaited->how == How::polled) {
    Waits::Awaited found;
    add_awaited(*awaited, found);
    const Time time = definitions_.process().start + definitions_.since_start(entry.start);
    waits_.show(Wait::By::poll, {.thread = entry.thread, .start = time}, found);
  }
}

void LogWaits::add_awaited(const log::AwaitedRecord& awaited, Waits::Awaited& to) const {
  if (to.size() >= Waits::kMostEdges) {
    to.back() = {};  // it stands for the rest
  } else if (awaited.event != 0) {
    waits_.add_event(awaited.event, to);
  } else if (const Queue* const queue = definitions_.find_queue(awaited.queue)) {
    waits_.add_queue(queue->index, to);
  } else {
    to.push_back({awaited.call});
  }
}

// What other threads launch after this is not awaited.
void LogWaits::wait_entered(const Site& site, uint32_t id) {
  Thread& waiting = thread(id);
  waiting.blocked.clear();
  waiting.is_named = site.queue || waits_for_context(site);
  if (waiting.is_named)
    site.queue ? waits_.add_queue(site.queue->index, waiting.blocked) : waits_.add_context(waiting.blocked);
}

void LogWaits::host_call(const HostCall& call) {
  const Site& site = *call.site;
  if (log::is_command(site.kind)) {
    Waits::Awaited& listed = thread(call.thread).listed;
    if (call.call_id != 0) waits_.launched(call, site.queue->index, listed);
    listed.clear();
  } else if (site.kind == Kind::sync && call.error == 0) {
    Thread& waiting = thread(call.thread);
    if (!waiting.is_named) waiting.blocked = {Waits::Work()};
    waits_.show(Wait::By::call, call, waiting.blocked);
  }
}

}  // namespace clprof::input
