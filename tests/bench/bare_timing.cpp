// The least that a profiler of OpenCL must do, as a library to preload: it turns profiling on, holds each
// launch's event, and asks for its four times. It stores nothing, and serves one thread.
#include <dlfcn.h>

#include <array>
#include <vector>

#include "program.hpp"

namespace {

std::vector<cl_event> events;

template <auto kFunction>
auto next(const char* name) {
  static const auto found = reinterpret_cast<decltype(kFunction)>(dlsym(RTLD_NEXT, name));
  return found;
}

}  // namespace

#pragma GCC visibility push(default)

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties*, cl_int* error) {
  constexpr std::array<cl_queue_properties, 3> kTimed{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  return next<clCreateCommandQueueWithProperties>(__func__)(context, device, kTimed.data(), error);
}

// PyOpenCL always asks for the event.
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local, cl_uint waits,
                              const cl_event* wait_list, cl_event* event) {
  CL(next<clEnqueueNDRangeKernel>(__func__)(queue, kernel, dimensions, offset, global, local, waits,
                                            wait_list, event));
  return clRetainEvent(events.emplace_back(*event));
}

cl_int clFinish(cl_command_queue queue) {
  CL(next<clFinish>(__func__)(queue));
  for (cl_event event : events) {
    for (cl_uint stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END; ++stage)
      info<cl_ulong>(clGetEventProfilingInfo, event, stage);
    CL(clReleaseEvent(event));
  }
  events.clear();
  return CL_SUCCESS;
}

#pragma GCC visibility pop
