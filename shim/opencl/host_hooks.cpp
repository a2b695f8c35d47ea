// Calls that cost the host time but make no command: waits, builds and allocations.
#include "opencl/host_call.hpp"
#include "opencl/memory.hpp"
#include "opencl/queues.hpp"

namespace clprof::shim::opencl {

// `a0` is the context or program; with a null one the driver only refuses, which is no reason to open a log.
#define CLPROF_CREATE(function, count, last, kind, bytes)                                               \
  CLPROF_RESULT(function) hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {            \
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
CLPROF_CREATE(clLinkProgram, 9, 8, Kind::build, 0)
CLPROF_CREATE(clCreateBuffer, 5, 4, Kind::allocation, a2)
CLPROF_CREATE(clCreateBufferWithProperties, 6, 5, Kind::allocation, a3)
CLPROF_CREATE(clCreateImage, 6, 5, Kind::allocation, 0)
CLPROF_CREATE(clCreateImageWithProperties, 7, 6, Kind::allocation, 0)
CLPROF_CREATE(clCreateImage2D, 8, 7, Kind::allocation, 0)
CLPROF_CREATE(clCreateImage3D, 10, 9, Kind::allocation, 0)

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
  const cl_int status = cl.clFinish(handle);
  host_call.returned(status);
  if (status == CL_SUCCESS) collect_after_wait(queue);
  return status;
}

cl_int hook::clWaitForEvents(const Driver& cl, cl_uint count, const cl_event* events) {
  if (!events) return cl.clWaitForEvents(count, events);
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::sync});
  const cl_int status = cl.clWaitForEvents(count, events);
  host_call.returned(status);
  if (status != CL_SUCCESS && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return status;
  Queue* previous = nullptr;
  for (cl_uint i = 0; i < count; ++i) {
    Queue* const queue = queue_of(cl, events[i]);
    if (queue != previous) collect_after_wait(previous = queue);
  }
  return status;
}

}  // namespace clprof::shim::opencl
