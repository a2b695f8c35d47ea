// Turns profiling on for every queue, and hides that from the host.
#include "opencl/hooks/queues.hpp"

#include "core/lifecycle/lifecycle.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "opencl/events/waits.hpp"
#include "opencl/objects/queues.hpp"
#include "opencl/objects/unprofiled.hpp"

namespace clprof::shim::opencl {
namespace {

using Properties = std::vector<cl_queue_properties>;
constexpr cl_command_queue_properties kProfiling = CL_QUEUE_PROFILING_ENABLE;

constinit std::atomic<bool> any_forced = false;

// The host never enqueues to an on-device queue.
bool should_force(cl_command_queue_properties asked) {
  if (asked & (kProfiling | CL_QUEUE_ON_DEVICE)) return false;
  const Session* const session = Session::get();
  return session ? session->is_recording() : is_asleep();
}

void set_forced(Queue& queue, bool forced) {
  queue.forced = forced;
  if (forced) any_forced = true;
}

// If the driver refuses our form, the host's own is tried, so that its result and error code are the
// driver's.
cl_command_queue create_forced(const Driver& cl, cl_int* error, std::optional<Properties> asked,
                               auto&& with_profiling) {
  cl_int status = CL_SUCCESS;
  cl_command_queue handle = with_profiling(&status);
  if (!handle) return nullptr;
  Queue* const queue = adopt_queue(cl, handle);
  if (!queue) {
    cl.clReleaseCommandQueue(handle);
    return nullptr;
  }
  queue->asked_properties = std::move(asked);
  set_forced(*queue, true);
  if (error) *error = status;
  return handle;
}

cl_command_queue adopted(const Driver& cl, cl_command_queue handle) {
  if (handle) adopt_queue(cl, handle);
  return handle;
}

}  // namespace

cl_command_queue create_queue(
    const Driver& cl, const cl_queue_properties* asked, cl_int* error,
    const std::function<cl_command_queue(const cl_queue_properties*, cl_int*)>& create) {
  Properties original, forced;
  guarded([&] {
    size_t size = 0, flags_at = 0;
    for (; asked && asked[size] != 0; size += 2) {
      if (asked[size] == CL_QUEUE_PROPERTIES) flags_at = size + 1;
    }
    if (!should_force(flags_at != 0 ? asked[flags_at] : 0)) return;
    if (asked) original.assign(asked, asked + size + 1);
    Properties list(asked, asked + size);
    if (flags_at != 0) {
      list[flags_at] |= kProfiling;
    } else {
      list.insert(list.end(), {CL_QUEUE_PROPERTIES, kProfiling});
    }
    list.push_back(0);
    forced = std::move(list);
  });
  if (!forced.empty()) {
    const auto with_profiling = [&](cl_int* status) { return create(forced.data(), status); };
    if (cl_command_queue handle = create_forced(cl, error, std::move(original), with_profiling))
      return handle;
  }
  return adopted(cl, create(asked, error));
}

cl_command_queue hook::clCreateCommandQueueWithProperties(const Driver& cl, cl_context context,
                                                          cl_device_id device,
                                                          const cl_queue_properties* asked, cl_int* error) {
  const auto create = [&](const cl_queue_properties* list, cl_int* status) {
    return cl.clCreateCommandQueueWithProperties(context, device, list, status);
  };
  return context ? create_queue(cl, asked, error, std::ref(create)) : create(asked, error);
}

cl_command_queue hook::clCreateCommandQueue(const Driver& cl, cl_context context, cl_device_id device,
                                            cl_command_queue_properties asked, cl_int* error) {
  if (context && should_force(asked)) {
    const auto with_profiling = [&](cl_int* status) {
      return cl.clCreateCommandQueue(context, device, asked | kProfiling, status);
    };
    if (cl_command_queue handle = create_forced(cl, error, std::nullopt, with_profiling)) return handle;
  }
  return adopted(cl, cl.clCreateCommandQueue(context, device, asked, error));
}

cl_int hook::clSetCommandQueueProperty(const Driver& cl, cl_command_queue handle,
                                       cl_command_queue_properties changed, cl_bool enable,
                                       cl_command_queue_properties* old) {
  Queue* const queue = queues.find(handle);
  const bool keep_profiling = queue && queue->timed && !enable;
  const cl_int status =
      cl.clSetCommandQueueProperty(handle, keep_profiling ? changed & ~kProfiling : changed, enable, old);
  if (!queue || status != CL_SUCCESS) return status;
  if (old && queue->forced) *old &= ~kProfiling;
  if (changed & kProfiling) {
    set_forced(*queue, keep_profiling);
    if (enable) queue->timed = true;
  }
  if (enable && (changed & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) queue->out_of_order = true;
  return status;
}

cl_int hook::clGetCommandQueueInfo(const Driver& cl, cl_command_queue handle, cl_command_queue_info what,
                                   size_t capacity, void* out, size_t* size_out) {
  Queue* const queue = queues.find(handle);
  if (queue && what == CL_QUEUE_REFERENCE_COUNT) let_events_go(*queue);  // they hold it
  if (queue && what == CL_QUEUE_PROPERTIES_ARRAY && queue->asked_properties) {
    size_t ours = 0;
    if (const cl_int status = cl.clGetCommandQueueInfo(handle, what, 0, nullptr, &ours)) return status;
    const Properties& asked = *queue->asked_properties;
    return answer(asked.data(), asked.size() * sizeof asked[0], capacity, out, size_out);
  }
  const cl_int status = cl.clGetCommandQueueInfo(handle, what, capacity, out, size_out);
  if (queue && what == CL_QUEUE_PROPERTIES && queue->forced && status == CL_SUCCESS && out) {
    *static_cast<uint8_t*>(out) &= ~kProfiling;  // the low byte, as `out` need not be aligned
  }
  return status;
}

// Events still pending keep the queue alive, and the background thread collects them.
cl_int hook::clReleaseCommandQueue(const Driver& cl, cl_command_queue handle) {
  if (const Queue* const queue = queues.find(handle); queue && !queue->pending.empty())
    wake_background_thread();
  return cl.clReleaseCommandQueue(handle);
}

cl_int hook::clGetEventInfo(const Driver& cl, cl_event event, cl_event_info what, size_t capacity, void* out,
                            size_t* size_out) {
  if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && out) {
    const cl_int status = cl.clGetEventInfo(event, what, capacity, out, size_out);
    cl_int state = CL_QUEUED;
    if (status == CL_SUCCESS) std::memcpy(&state, out, sizeof state);
    if (state <= CL_COMPLETE) log_poll(event);
    return status;
  }
  Queue* const queue = what == CL_EVENT_REFERENCE_COUNT && out ? queue_of(cl, event) : nullptr;
  if (!queue) return cl.clGetEventInfo(event, what, capacity, out, size_out);
  cl_int status = CL_SUCCESS;
  const auto without_our_reference = [&](bool held) {
    status = cl.clGetEventInfo(event, what, capacity, out, size_out);
    if (held && status == CL_SUCCESS) --*static_cast<cl_uint*>(out);
  };
  queue->pending.inspect(event, std::ref(without_our_reference));
  return status;
}

cl_int hook::clGetEventProfilingInfo(const Driver& cl, cl_event event, cl_profiling_info what,
                                     size_t capacity, void* out, size_t* size_out) {
  const Queue* const queue = any_forced ? queue_of(cl, event) : nullptr;
  if (!queue || !queue->forced) return cl.clGetEventProfilingInfo(event, what, capacity, out, size_out);
  const UnprofiledAnswer alone = unprofiled_answer(cl, *queue, what, out && capacity < sizeof(cl_ulong));
  if (alone.status != CL_SUCCESS) return alone.status;
  const cl_int status = cl.clGetEventProfilingInfo(event, what, capacity, out, size_out);
  if (status == CL_SUCCESS && out && alone.is_zero) std::memset(out, 0, sizeof(cl_ulong));
  return status;
}

}  // namespace clprof::shim::opencl
