#include "opencl/hooks/allocations.hpp"

#include "core/diagnostics.hpp"
#include "opencl/objects/devices.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {
namespace {

// An image of a buffer, or of another image, has no memory of its own.
log::Memory memory_of_image(cl_mem_flags flags, const cl_image_desc* description) {
  return description && description->buffer ? log::Memory::unknown : memory_for(flags);
}

}  // namespace

uint16_t ask_device(const Driver& cl, const Request& request, Session& session) {
  constexpr size_t kMostDevices = 64;
  std::array<cl_device_id, kMostDevices> devices{request.device};
  const uint64_t made = contexts_made.load(std::memory_order_relaxed);
  const KeepErrno keep_errno;
  if (!request.device && cl.clGetContextInfo(request.context, CL_CONTEXT_DEVICES, sizeof devices,
                                             devices.data(), nullptr) != CL_SUCCESS)
    return 0;
  uint16_t id = 0;
  if (devices[0]) guarded([&] { id = static_cast<uint16_t>(device_in_log(cl, devices[0], session)); });
  last_asked = {request.subject(), &session, made, id};
  return id;
}

cl_context hook::clCreateContext(const Driver& cl, CLPROF_PARAMS(clCreateContext, 6)) {
  cl_context context = cl.clCreateContext(CLPROF_ARGS(clCreateContext, 6));
  ++contexts_made;
  return context;
}

cl_context hook::clCreateContextFromType(const Driver& cl, CLPROF_PARAMS(clCreateContextFromType, 5)) {
  cl_context context = cl.clCreateContextFromType(CLPROF_ARGS(clCreateContextFromType, 5));
  ++contexts_made;
  return context;
}

[[gnu::flatten]] void on_freed(cl_mem object, void*) {
  ThreadLog::released(reinterpret_cast<uintptr_t>(object));
}

void warn_of_unseen_releases() {
  static constinit std::atomic<bool> has_warned = false;
  if (!has_warned.exchange(true))
    guarded([] {
      say(LogLevel::warn,
          "the memory of buffers and images is not recorded, as this driver does not tell when it frees "
          "them");
    });
}

void free_pointer(const void* memory) {
  forget_device_memory(memory);
  const Session* const session = Session::existing();
  if (memory && session && session->records_memory())
    ThreadLog::released(reinterpret_cast<uintptr_t>(memory));
}

// `a0` is the context; with a null one the driver only refuses, which is no reason to open a log.
#define CLPROF_ALLOCATE(function, count, last, flags, kind, bytes)                                      \
  [[gnu::flatten]] cl_mem hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {            \
    if ((flags)&CL_MEM_USE_HOST_PTR) note_shared_memory();                                              \
    const auto create = [&](cl_int* error) { return cl.function(CLPROF_ARGS(function, last), error); }; \
    return a0 ? create_object(cl, {#function, a0, kind, bytes}, a##last, create) : create(a##last);     \
  }

CLPROF_ALLOCATE(clCreateBuffer, 5, 4, a1, memory_for(a1), a2)
CLPROF_ALLOCATE(clCreateBufferWithProperties, 6, 5, a2, memory_for(a2), a3)
CLPROF_ALLOCATE(clCreateImage, 6, 5, a1, memory_of_image(a1, a3), 0)
CLPROF_ALLOCATE(clCreateImageWithProperties, 7, 6, a2, memory_of_image(a2, a4), 0)
CLPROF_ALLOCATE(clCreateImage2D, 8, 7, a1, memory_for(a1), 0)
CLPROF_ALLOCATE(clCreateImage3D, 10, 9, a1, memory_for(a1), 0)
CLPROF_ALLOCATE(clCreatePipe, 6, 5, a1, log::Memory::device, uint64_t{a2} * a3)

void* hook::clSVMAlloc(const Driver& cl, cl_context context, cl_svm_mem_flags flags, size_t size,
                       cl_uint alignment) {
  const auto create = [&](cl_int*) { return cl.clSVMAlloc(context, flags, size, alignment); };
  return context ? create_pointer(cl, {__func__, context, log::Memory::device, size}, nullptr, create)
                 : create(nullptr);
}

void hook::clSVMFree(const Driver& cl, cl_context context, void* memory) {
  free_pointer(memory);
  cl.clSVMFree(context, memory);
}

}  // namespace clprof::shim::opencl
