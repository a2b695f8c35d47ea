#pragma once

#include "core/thread_log.hpp"
#include "opencl/driver.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::opencl {

// With no id, it gets the thread's next.
[[gnu::always_inline]] inline HostCall begin_host_call(Site&& site, uint64_t id = 0) {
  ThreadLog* const log = ThreadLog::recording();
  if (log) site.stack = stacks::capture(*log, entry_caller, {.is_command = false});
  return {log, site, id};
}

// Times `create(cl_int*)`, a call that returns an object and reports errors through a parameter.
auto timed_creation(const char* call, Kind kind, uint64_t bytes, cl_int* error, auto&& create) {
  const HostCall host_call = begin_host_call({.call = call, .kind = kind, .shape = {.bytes = bytes}});
  cl_int own_error = CL_SUCCESS;
  cl_int* const status = error ? error : &own_error;
  auto* const object = create(status);
  host_call.returned(object ? CL_SUCCESS : *status);
  return object;
}

}  // namespace clprof::shim::opencl
