#include "opencl/events/waits.hpp"

#include "core/basics/hashing.hpp"
#include "opencl/hooks/host_call.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {
namespace {

using How = log::AwaitedRecord::How;

constinit std::atomic<uint64_t> user_events = 0;

uint64_t call_of(cl_event handle) {
  const Event* const event = events.find(handle);
  return event ? event->call.load(std::memory_order_relaxed) : 0;
}

// A call that is not logged opens no log.
ThreadLog* log_if_open() { return Session::existing() ? ThreadLog::recording() : nullptr; }

}  // namespace

constinit HandleMap<Event> events;

Event* add_event(cl_event handle) {
  Event* event = nullptr;
  guarded([&] { event = &events.find_or_add(handle); });
  return event;
}

bool log_waits(ThreadLog& log, const Queue* queue, cl_uint count, const cl_event* wait_list) {
  if (!queue || !wait_list) return true;
  bool has_unnamed = false;
  for (cl_event handle : std::span(wait_list, count)) {
    const Event* const event = events.find(handle);
    if (event && event->queue.load(std::memory_order_relaxed) == queue && !queue->out_of_order) continue;
    const uint64_t call = event ? event->call.load(std::memory_order_relaxed) : 0;
    if (call != 0) log.write(log::WaitRecord{.call = call});
    has_unnamed |= call == 0;
  }
  return has_unnamed;
}

// A thread that asks again learns nothing new.
void log_poll(cl_event handle) {
  Event* const event = events.find(handle);
  ThreadLog* const log = event ? log_if_open() : nullptr;
  if (!log) return;
  const uint64_t call = event->call, poll = call * kHashMultiplier + reinterpret_cast<uintptr_t>(log);
  if (event->last_poll.exchange(poll, std::memory_order_relaxed) == poll) return;
  log->advance_time();
  log->write(log::AwaitedRecord{.call = call, .how = How::polled});
}

void forget_events_after_fork() {
  events.for_each([](Event& event) { event.call = 0; });
}

cl_int hook::clWaitForEvents(const Driver& cl, cl_uint count, const cl_event* list) {
  if (!list) return cl.clWaitForEvents(count, list);
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::sync});
  for (cl_event handle : std::span(list, count)) host_call.write(log::AwaitedRecord{.call = call_of(handle)});
  const cl_int status = cl.clWaitForEvents(count, list);
  host_call.returned(status);
  // After a failure, a driver may return without waiting for the others.
  if (status != CL_SUCCESS && (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST || count != 1))
    return status;
  for (cl_uint i = count; i-- > 0;) collect_after_wait(queue_of(cl, list[i]), {.event = list[i]});
  return status;
}

cl_int hook::clFlush(const Driver& cl, cl_command_queue handle) {
  Queue* const queue = queues.find(handle);
  if (ThreadLog* const log = queue ? log_if_open() : nullptr) {
    log->advance_time();
    log->write(log::AwaitedRecord{.queue = queue->id_in_log(), .how = How::flushed});
  }
  return cl.clFlush(handle);
}

// Its id is that of the call that will end it.
cl_event hook::clCreateUserEvent(const Driver& cl, cl_context context, cl_int* error) {
  cl_event event = cl.clCreateUserEvent(context, error);
  if (event) note_event(event, log::kSignalIdBase + ++user_events, nullptr);
  return event;
}

cl_int hook::clSetUserEventStatus(const Driver& cl, cl_event event, cl_int status) {
  const uint64_t id = call_of(event);
  if (id < log::kSignalIdBase) return cl.clSetUserEventStatus(event, status);
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::signal}, id);
  const cl_int result = cl.clSetUserEventStatus(event, status);
  host_call.returned(result);
  return result;
}

}  // namespace clprof::shim::opencl
