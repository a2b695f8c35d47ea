// Queues and events. A queue serves one thread at a time, and its commands never overlap.
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <utility>

#include "driver.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the OpenCL headers name these
struct _cl_command_queue : fake::Object {
  cl_command_queue_properties properties = 0;
  uint64_t commands = 0;
  uint64_t last_end = 0;
  std::function<void()> late_callback;
};
struct _cl_event : fake::Object {
  cl_command_queue queue = nullptr;
  bool profiled = false;
  fake::Fault fault = fake::Fault::none;
  std::atomic<cl_uint> references = 1;
  std::array<cl_ulong, 4> times{};  // queued, submit, start, end
  cl_int status = CL_COMPLETE;
};
// NOLINTEND(bugprone-reserved-identifier)

namespace fake {
namespace {

std::atomic<int64_t> live_events = 0;
std::atomic<int64_t> events_made = 0;
std::atomic<int64_t> questions = 0;

[[gnu::destructor]] void report_events() {
  if (script.counts_questions)
    std::printf("questions about unfinished events from the program's threads: %ld\n", questions.load());
  if (!script.counts_events) return;
  std::printf("live events: %ld\n", live_events.load());
  std::fprintf(stderr, "fake driver: %ld events made\n", events_made.load());
}

cl_command_queue create_queue(cl_context, cl_device_id, cl_command_queue_properties asked, cl_int* error) {
  if (script.refuses_profiling && (asked & CL_QUEUE_PROFILING_ENABLE)) {
    if (error) *error = CL_INVALID_QUEUE_PROPERTIES;
    return nullptr;
  }
  return created(new _cl_command_queue{{}, asked}, error);
}

cl_int queue_info(cl_command_queue queue, cl_command_queue_info what, size_t capacity, void* out,
                  size_t* size_out) {
  enter_query();
  const Reply reply{capacity, out, size_out};
  switch (what) {
    case CL_QUEUE_PROPERTIES: return reply.value(queue->properties);
    case CL_QUEUE_DEVICE: return reply.value(the_device());
    default: return CL_INVALID_VALUE;
  }
}

cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties changed, cl_bool enable,
                          cl_command_queue_properties* old) {
  enter();
  if (old) *old = queue->properties;
  queue->properties = enable ? queue->properties | changed : queue->properties & ~changed;
  return CL_SUCCESS;
}

cl_int event_info(cl_event event, cl_event_info what, size_t capacity, void* out, size_t* size_out) {
  const Reply reply{capacity, out, size_out};
  switch (what) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return reply.value(event->status);
    case CL_EVENT_COMMAND_QUEUE: return reply.value(event->queue);
    case CL_EVENT_REFERENCE_COUNT: return reply.value(event->references.load());
    default: return CL_INVALID_VALUE;
  }
}

void count_question(cl_event event) {
  if (event->status == CL_COMPLETE) return;
  std::array<char, 16> thread{};
  pthread_getname_np(pthread_self(), thread.data(), thread.size());
  questions += std::string_view(thread.data()) != "clprof";
}

cl_int counted_event_info(cl_event event, cl_event_info what, size_t capacity, void* out, size_t* size_out) {
  count_question(event);
  return event_info(event, what, capacity, out, size_out);
}

cl_int read_time(cl_event event, cl_profiling_info what, size_t capacity, void* out, size_t* size_out) {
  const size_t stage = what - CL_PROFILING_COMMAND_QUEUED;
  return stage < 4 ? Reply{capacity, out, size_out}.value(event->times[stage]) : CL_INVALID_VALUE;
}

cl_int profiling_info(cl_event event, cl_profiling_info what, size_t capacity, void* out, size_t* size_out) {
  count_question(event);
  if (!event->profiled || event->status != CL_COMPLETE || event->fault == Fault::refused)
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  return event->fault == Fault::unwritten ? CL_SUCCESS : read_time(event, what, capacity, out, size_out);
}

// Puts `enter_query` in front of a function.
template <auto kFunction, class... Args>
cl_int scripted(Args... args) {
  enter_query();
  return kFunction(args...);
}

cl_int retain_event(cl_event event) {
  ++event->references;
  return CL_SUCCESS;
}

cl_int release_event(cl_event event) {
  if (--event->references != 0) return CL_SUCCESS;
  if (script.counts_events) --live_events;
  delete event;
  return CL_SUCCESS;
}

cl_int set_callback(cl_event event, cl_int status, void (*callback)(cl_event, cl_int, void*), void* data) {
  enter();
  if (script.callbacks == Callbacks::at_once) callback(event, status, data);
  if (script.callbacks != Callbacks::late) return CL_SUCCESS;
  retain_event(event);
  event->queue->late_callback = [=] {
    callback(event, status, data);
    release_event(event);
  };
  return CL_SUCCESS;
}

// Command number N of a queue takes 200 + N % 50 nanoseconds, unless the script makes it longer.
void stamp(_cl_event& event, _cl_command_queue& queue) {
  auto& [queued, submitted, start, end] = event.times;
  queued = device_time();
  submitted = queued + 20;
  start = std::max(submitted + 30, queue.last_end);
  end = queue.last_end = start + 200 + queue.commands % 50 + script.longer_by_ns;
  if (script.holds_back && queue.commands != 0) event.status = CL_SUBMITTED;
  if (queue.commands % 2 == 1) event.fault = script.fault;
  if (event.fault == Fault::end_before_start) std::swap(start, end);
  if (event.fault == Fault::start_before_submit) submitted = start + 10;
  if (event.fault == Fault::zeros || script.stuck) event.times = {};
  if (script.frozen) event.times = {1000, 2000, 3000, 4000};
}

// With no clock to read. The gaps are of a real device's order, so that the log has a likely size.
cl_event counted_event(cl_command_queue queue) {
  const uint64_t base = std::exchange(queue->last_end, queue->last_end + 5000);
  return new _cl_event{{}, queue, true, Fault::none, 1, {base + 1000, base + 1500, base + 3000, base + 5000}};
}

template <class... Args>
cl_int command(cl_command_queue queue, Args... args) {
  return submit(queue, std::get<sizeof...(Args) - 1>(std::tuple(args...)));
}

// On the caller's thread, so that the host's code runs with a hook on the stack.
cl_int native_kernel(cl_command_queue queue, void (*function)(void*), void* arguments, size_t, cl_uint,
                     const cl_mem*, const void**, cl_uint, const cl_event*, cl_event* event) {
  function(arguments);
  return submit(queue, event);
}

}  // namespace

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* list, cl_int* error) {
  cl_command_queue_properties asked = 0;
  for (; list && list[0] != 0; list += 2) {
    if (list[0] == CL_QUEUE_PROPERTIES) asked = list[1];
  }
  return create_queue(context, device, asked, error);
}

cl_int submit(cl_command_queue queue, cl_event* event) {
  enter();
  if (script.shuts_down && queue->commands == 0) std::atexit([] { is_shut_down = true; });
  if (queue->late_callback) std::exchange(queue->late_callback, nullptr)();
  if (event) {
    *event = new _cl_event{{}, queue, (queue->properties & CL_QUEUE_PROFILING_ENABLE) != 0};
    if (script.counts_events) {
      ++live_events;
      ++events_made;
    }
    stamp(**event, *queue);
  }
  ++queue->commands;
  return CL_SUCCESS;
}

void add_commands(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clGetCommandQueueInfo = queue_info;
  table.clSetCommandQueueProperty = set_queue_property;
  table.clReleaseCommandQueue = [](cl_command_queue) { return enter(), CL_SUCCESS; };
  table.clGetEventInfo = scripted<counted_event_info>;
  table.clGetEventProfilingInfo = scripted<profiling_info>;
  table.clRetainEvent = scripted<retain_event>;
  table.clReleaseEvent = scripted<release_event>;
  table.clSetEventCallback = set_callback;
  table.clEnqueueNativeKernel = native_kernel;
  table.clEnqueueNDRangeKernel = command;
  table.clEnqueueTask = command;
  table.clEnqueueReadBuffer = command;
  table.clEnqueueWriteBuffer = command;
  table.clEnqueueMarkerWithWaitList = command;
  table.clEnqueueMigrateMemObjects = command;
  table.clEnqueueAcquireGLObjects = command;
  table.clEnqueueReleaseGLObjects = command;
  table.clEnqueueAcquireEGLObjectsKHR = command;
  table.clEnqueueReleaseEGLObjectsKHR = command;
  if (!script.zero_cost) return;
  table.clEnqueueNDRangeKernel = [](cl_command_queue queue, auto, auto, auto, auto, auto, auto, auto,
                                    cl_event* event) {
    if (event) *event = counted_event(queue);
    return CL_SUCCESS;
  };
  table.clGetEventInfo = event_info;
  table.clGetEventProfilingInfo = read_time;
  table.clReleaseEvent = release_event;
}

}  // namespace fake
