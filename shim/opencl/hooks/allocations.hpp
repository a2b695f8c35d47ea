// Calls that allocate memory, and its release.
#pragma once

#include "opencl/hooks/host_call.hpp"
#include "opencl/objects/memory.hpp"

namespace clprof::shim::opencl {

// Memory that a call asks for.
struct Request {
  const char* call;
  cl_context context;
  log::Memory kind;               // unknown for a view of other memory, which is not counted
  uint64_t bytes;                 // zero if only the driver knows
  cl_device_id device = nullptr;  // if the call names one

  const void* subject() const { return device ? static_cast<const void*>(device) : context; }
};

constexpr log::Memory memory_for(cl_mem_flags flags) {
  return flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) ? log::Memory::pinned : log::Memory::device;
}

// A new context may have the handle of an old one.
constinit inline std::atomic<uint64_t> contexts_made = 0;
struct AskedDevice {
  const void* subject;
  const Session* session;
  uint64_t contexts_made;
  uint16_t id;
};
[[gnu::tls_model("initial-exec")]] constinit inline thread_local AskedDevice last_asked{};

uint16_t ask_device(const Driver& cl, const Request& request, Session& session);

// The log's id of the device that is named, or else of the context's first.
inline uint16_t device_asked(const Driver& cl, const Request& request, Session& session) {
  const AskedDevice& last = last_asked;
  const bool is_known = last.subject == request.subject() && last.session == &session &&
                        last.contexts_made == contexts_made.load(std::memory_order_relaxed);
  return is_known ? last.id : ask_device(cl, request, session);
}

[[gnu::always_inline]] inline HostCall begin_allocation(const Driver& cl, const Request& request) {
  ThreadLog* const log = ThreadLog::recording();
  Site site{.call = request.call, .kind = Kind::allocation, .shape = {.bytes = request.bytes}};
  if (!log) return {log, site};
  site.stack = stacks::capture(*log, entry_caller, {.is_command = false});
  if (log->session().records_memory() && request.kind != log::Memory::unknown) {
    site.to_memory = request.kind;
    site.device = device_asked(cl, request, log->session());
  }
  return {log, site};
}

void on_freed(cl_mem object, void*);
void warn_of_unseen_releases();

// Logs a new buffer, image or pipe. One that a kernel or a sub-buffer still uses outlives the program's last
// release, so the driver is asked to tell when it is really freed.
[[gnu::always_inline]] inline void follow_object(const Driver& cl, const HostCall& call, cl_mem object,
                                                 uint64_t bytes) {
  if (!call.records_memory()) return call.returned(CL_SUCCESS);
  const KeepErrno keep_errno;
  if (cl.clSetMemObjectDestructorCallback(object, on_freed, nullptr) == CL_SUCCESS)
    return call.allocated(
        object, bytes != 0 ? bytes : query<size_t>(cl, &Driver::clGetMemObjectInfo, object, CL_MEM_SIZE));
  call.returned(CL_SUCCESS);
  warn_of_unseen_releases();
}

// These two record `create(cl_int*)`, which returns the memory and reports errors through its parameter.
cl_mem create_object(const Driver& cl, const Request& request, cl_int* error, auto&& create) {
  const HostCall call = begin_allocation(cl, request);
  cl_int own_error = CL_SUCCESS;
  cl_int* const status = error ? error : &own_error;
  cl_mem object = create(status);
  object ? follow_object(cl, call, object, request.bytes) : call.returned(*status);
  return object;
}

void* create_pointer(const Driver& cl, const Request& request, cl_int* error, auto&& create) {
  const HostCall call = begin_allocation(cl, request);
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
