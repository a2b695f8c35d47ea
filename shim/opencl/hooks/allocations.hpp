// Calls that allocate memory, and its release.
#pragma once

#include "opencl/hooks/host_call.hpp"
#include "opencl/objects/memory.hpp"
#include "opencl/objects/placement.hpp"

namespace clprof::shim::opencl {

// Memory that a call asks for.
struct Request {
  const char* call;
  cl_context context;
  log::Memory kind;
  uint64_t bytes;                 // zero if only the driver knows
  cl_device_id device = nullptr;  // if the call names one
  cl_mem whole = nullptr;         // if it asks for a view of that, which has no memory of its own
};

constexpr log::Memory memory_for(cl_mem_flags flags) {
  return flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) ? log::Memory::pinned : log::Memory::device;
}

// A call that allocates, as it is in the log.
struct Allocation {
  HostCall call;
  uint32_t stack = 0;
  bool has_several_devices = false;
};

[[gnu::always_inline]] inline Allocation begin_allocation(const Driver& cl, const Request& request) {
  ThreadLog* const log = ThreadLog::recording();
  Site site{.call = request.call, .kind = Kind::allocation, .shape = {.bytes = request.bytes}};
  if (!log) return {{log, site}};
  site.stack = stacks::capture(*log, entry_caller, {.is_command = false});
  Owner owner;
  if (log->session().records_memory() && !request.whole) {
    owner = owner_of(cl, request.context, request.device, log->session());
    site.to_memory = request.kind;
    site.device = owner.device;
  }
  return {{*log, site}, site.stack, owner.has_others};
}

void on_freed(cl_mem object, void*);
void warn_of_unseen_releases();

// Logs a new buffer, image or pipe. One that a kernel or a sub-buffer still uses outlives the program's last
// release, so the driver is asked to tell when it is really freed.
[[gnu::always_inline]] inline void follow_object(const Driver& cl, const Request& request,
                                                 const Allocation& allocation, cl_mem object) {
  const HostCall& call = allocation.call;
  if (request.whole) follow_view(cl, object, request.whole);
  if (!call.records_memory()) return call.returned(CL_SUCCESS);
  const KeepErrno keep_errno;
  const uint64_t bytes = request.bytes != 0
                             ? request.bytes
                             : query<size_t>(cl, &Driver::clGetMemObjectInfo, object, CL_MEM_SIZE);
  if (allocation.has_several_devices && request.kind == log::Memory::device) {
    if (follow_movable(cl, object, request.call, allocation.stack, bytes)) return call.returned(CL_SUCCESS);
  } else if (cl.clSetMemObjectDestructorCallback(object, on_freed, nullptr) == CL_SUCCESS) {
    return call.allocated(object, bytes);
  }
  call.returned(CL_SUCCESS);
  warn_of_unseen_releases();
}

// These two record `create(cl_int*)`, which returns the memory and reports errors through its parameter.
cl_mem create_object(const Driver& cl, const Request& request, cl_int* error, auto&& create) {
  const Allocation allocation = begin_allocation(cl, request);
  cl_int own_error = CL_SUCCESS;
  cl_int* const status = error ? error : &own_error;
  cl_mem object = create(status);
  object ? follow_object(cl, request, allocation, object) : allocation.call.returned(*status);
  return object;
}

void* create_pointer(const Driver& cl, const Request& request, cl_int* error, auto&& create) {
  const HostCall call = begin_allocation(cl, request).call;
  cl_int own_error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  cl_int* const status = error ? error : &own_error;
  void* const memory = create(status);
  memory ? call.allocated(memory, request.bytes) : call.returned(*status);
  if (request.kind == log::Memory::device) note_device_memory(memory, request.bytes);
  return memory;
}

// Call before the driver frees it.
void free_pointer(const void* memory);
// For a command that frees them in the order of its queue, or has a function of the program's do that.
inline void free_pointers(cl_uint count, void** pointers, bool has_own_free) {
  for (cl_uint i = 0; pointers && !has_own_free && i < count; ++i) free_pointer(pointers[i]);
}

}  // namespace clprof::shim::opencl
