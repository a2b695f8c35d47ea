// Which commands a wait list names.
#pragma once

#include "core/thread/thread_log.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

struct Queue;

// The host has been given an event of the call with this id. An id of zero is one that the log has no times
// for.
void note_event(cl_event event, uint64_t id, const Queue* queue);

// Logs the waits of the thread's next command, but for those that the order of `queue` implies. It must come
// before the call, whose new event may overwrite the list. Returns whether there are events that it cannot
// name.
bool log_waits(ThreadLog& log, const Queue* queue, cl_uint count, const cl_event* events);

void forget_events_after_fork();

}  // namespace clprof::shim::opencl
