// Calls that cost the host time but make no command: waits and builds.
#include "opencl/hooks/host_call.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {

namespace {

// The name of a build tells whether it repeats another. A program that was made from a binary has no source,
// and asking for its binary would make some drivers compile.
const char* name_of_build(const Driver& cl, cl_program program, const char* options) {
  const char* name = nullptr;
  if (!ThreadLog::recording()) return name;
  guarded([&] {
    const std::string source = query_text(cl, &Driver::clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    if (source.empty()) return;
    const size_t digest = std::hash<std::string>()(source + '\0' + (options ? options : ""));
    name = intern_kernel_name(std::string(log::kProgramPrefix) + std::to_string(digest));
  });
  return name;
}

}  // namespace

// `a0` is the program; with a null one the driver only refuses, which is no reason to open a log.
#define CLPROF_BUILD(function, count)                                                                 \
  cl_int hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {                           \
    if (!a0) return cl.function(CLPROF_ARGS(function, count));                                        \
    const HostCall host_call =                                                                        \
        begin_host_call({.call = #function, .name = name_of_build(cl, a0, a3), .kind = Kind::build}); \
    const cl_int status = cl.function(CLPROF_ARGS(function, count));                                  \
    host_call.returned(status);                                                                       \
    return status;                                                                                    \
  }

CLPROF_BUILD(clBuildProgram, 6)
CLPROF_BUILD(clCompileProgram, 9)

cl_program hook::clLinkProgram(const Driver& cl, CLPROF_PARAMS(clLinkProgram, 9)) {
  if (!a0) return cl.clLinkProgram(CLPROF_ARGS(clLinkProgram, 9));
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::build});
  cl_int own_error = CL_SUCCESS;
  cl_int* const status = a8 ? a8 : &own_error;
  cl_program program = cl.clLinkProgram(CLPROF_ARGS(clLinkProgram, 8), status);
  host_call.returned(program ? CL_SUCCESS : *status);
  return program;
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

cl_int hook::clSetEventCallback(const Driver& cl, CLPROF_PARAMS(clSetEventCallback, 4)) {
  if (Queue* const queue = queue_of(cl, a0)) queue->may_touch_unseen = true;
  return cl.clSetEventCallback(CLPROF_ARGS(clSetEventCallback, 4));
}

cl_int hook::clSetKernelArgSVMPointer(const Driver& cl, CLPROF_PARAMS(clSetKernelArgSVMPointer, 3)) {
  note_shared_memory();
  return cl.clSetKernelArgSVMPointer(CLPROF_ARGS(clSetKernelArgSVMPointer, 3));
}

}  // namespace clprof::shim::opencl
