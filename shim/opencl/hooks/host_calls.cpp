// Calls that cost the host time but make no command: waits, builds and allocations.
#include "opencl/hooks/host_call.hpp"
#include "opencl/memory.hpp"
#include "opencl/queues.hpp"

namespace clprof::shim::opencl {

namespace {

void note_flags(cl_mem_flags flags) {
  if (flags & CL_MEM_USE_HOST_PTR) note_shared_memory();
}

}  // namespace

// `a0` is the context or program; with a null one the driver only refuses, which is no reason to open a log.
#define CLPROF_CREATE(function, count, last, kind, flags, bytes)                                        \
  CLPROF_RESULT(function) hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {            \
    note_flags(flags);                                                                                  \
    const auto create = [&](cl_int* error) { return cl.function(CLPROF_ARGS(function, last), error); }; \
    return a0 ? timed_creation(#function, kind, bytes, a##last, create) : create(a##last);              \
  }

#define CLPROF_BUILD(function, count)                                                     \
  cl_int hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {               \
    if (!a0) return cl.function(CLPROF_ARGS(function, count));                            \
    const HostCall host_call = begin_host_call({.call = #function, .kind = Kind::build}); \
    const cl_int status = cl.function(CLPROF_ARGS(function, count));                      \
    host_call.returned(status);                                                           \
    return status;                                                                        \
  }

CLPROF_BUILD(clBuildProgram, 6)
CLPROF_BUILD(clCompileProgram, 9)
CLPROF_CREATE(clLinkProgram, 9, 8, Kind::build, 0, 0)
CLPROF_CREATE(clCreateBuffer, 5, 4, Kind::allocation, a1, a2)
CLPROF_CREATE(clCreateBufferWithProperties, 6, 5, Kind::allocation, a2, a3)
CLPROF_CREATE(clCreateImage, 6, 5, Kind::allocation, a1, 0)
CLPROF_CREATE(clCreateImageWithProperties, 7, 6, Kind::allocation, a2, 0)
CLPROF_CREATE(clCreateImage2D, 8, 7, Kind::allocation, a1, 0)
CLPROF_CREATE(clCreateImage3D, 10, 9, Kind::allocation, a1, 0)

void* hook::clSVMAlloc(const Driver& cl, cl_context context, cl_svm_mem_flags flags, size_t size,
                       cl_uint alignment) {
  if (!context) return cl.clSVMAlloc(context, flags, size, alignment);
  void* const memory = timed_creation(__func__, Kind::allocation, size, nullptr, [&](cl_int* error) {
    *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return cl.clSVMAlloc(context, flags, size, alignment);
  });
  note_device_memory(memory, size);
  return memory;
}

void hook::clSVMFree(const Driver& cl, cl_context context, void* memory) {
  forget_device_memory(memory);
  cl.clSVMFree(context, memory);
}

cl_int hook::clFinish(const Driver& cl, cl_command_queue handle) {
  if (!handle) return cl.clFinish(handle);
  Queue* const queue = queues.find(handle);
  const HostCall host_call =
      begin_host_call({.call = __func__, .queue = queue ? queue->id_in_log() : 0, .kind = Kind::sync});
  const uint64_t count = queue && !queue->pending.empty() ? queue->pending.count() : 0;
  const bool covers_unseen = queue && queue->may_touch_unseen && queue->may_touch_unseen.exchange(false);
  const cl_int status = cl.clFinish(handle);
  host_call.returned(status);
  if (status != CL_SUCCESS && covers_unseen) queue->may_touch_unseen = true;
  if (status == CL_SUCCESS && count != 0) collect_after_wait(queue, {.count = count});
  return status;
}

cl_int hook::clWaitForEvents(const Driver& cl, cl_uint count, const cl_event* events) {
  if (!events) return cl.clWaitForEvents(count, events);
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::sync});
  const cl_int status = cl.clWaitForEvents(count, events);
  host_call.returned(status);
  // After a failure, a driver may return without waiting for the others.
  if (status != CL_SUCCESS && (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST || count != 1))
    return status;
  for (cl_uint i = count; i-- > 0;) collect_after_wait(queue_of(cl, events[i]), {.event = events[i]});
  return status;
}

cl_int hook::clSetEventCallback(const Driver& cl, CLPROF_PARAMS(clSetEventCallback, 4)) {
  if (Queue* const queue = queue_of(cl, a0)) queue->may_touch_unseen = true;
  return cl.clSetEventCallback(CLPROF_ARGS(clSetEventCallback, 4));
}

cl_int hook::clSetKernelArgSVMPointer(const Driver& cl, CLPROF_PARAMS(clSetKernelArgSVMPointer, 3)) {
  note_shared_memory();
  return cl.clSetKernelArgSVMPointer(CLPROF_ARGS(clSetKernelArgSVMPointer, 3));
}

}  // namespace clprof::shim::opencl
