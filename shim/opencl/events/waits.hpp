// Which commands the host's events stand for, and so what each wait is for.
#pragma once

#include "core/basics/handle_map.hpp"
#include "core/thread/thread_log.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

struct Queue;

struct Event {
  std::atomic<uint64_t> call = 0;  // zero if the log has no times for it
  std::atomic<const Queue*> queue = nullptr;
  std::atomic<uint64_t> last_poll = 0;
};
[[gnu::visibility("hidden")]] extern constinit HandleMap<Event> events;

[[gnu::noinline]] Event* add_event(cl_event handle);

// The host has been given this event. The driver may have used its handle for an earlier one.
inline void note_event(cl_event handle, uint64_t call, const Queue* queue) {
  Event* event = events.find(handle);
  if (!event && (call == 0 || !(event = add_event(handle)))) [[unlikely]]
    return;
  event->call.store(call, std::memory_order_relaxed);
  event->queue.store(queue, std::memory_order_relaxed);
}

// Logs the waits of the thread's next command, but for those that the order of `queue` implies. It must come
// before the call, whose new event may overwrite the list. Returns whether there are events that it cannot
// name.
bool log_waits(ThreadLog& log, const Queue* queue, cl_uint count, const cl_event* wait_list);
// The host has asked for the status of this event, and it has ended.
void log_poll(cl_event handle);

void forget_events_after_fork();

}  // namespace clprof::shim::opencl
