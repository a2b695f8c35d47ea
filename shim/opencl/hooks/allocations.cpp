#include "opencl/hooks/allocations.hpp"

#include "core/diagnostics.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {
namespace {

cl_mem whole_of(const cl_image_desc* image) { return image ? image->buffer : nullptr; }

}  // namespace

cl_context hook::clCreateContext(const Driver& cl, CLPROF_PARAMS(clCreateContext, 6)) {
  cl_context context = cl.clCreateContext(CLPROF_ARGS(clCreateContext, 6));
  forget_owners();
  return context;
}

cl_context hook::clCreateContextFromType(const Driver& cl, CLPROF_PARAMS(clCreateContextFromType, 5)) {
  cl_context context = cl.clCreateContextFromType(CLPROF_ARGS(clCreateContextFromType, 5));
  forget_owners();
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
#define CLPROF_ALLOCATE(function, count, last, flags, bytes, whole)                                     \
  [[gnu::flatten]] cl_mem hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {            \
    if ((flags)&CL_MEM_USE_HOST_PTR) note_shared_memory();                                              \
    const auto create = [&](cl_int* error) { return cl.function(CLPROF_ARGS(function, last), error); }; \
    return a0 ? create_object(cl, {#function, a0, memory_for(flags), bytes, nullptr, whole}, a##last,   \
                              create)                                                                   \
              : create(a##last);                                                                        \
  }

CLPROF_ALLOCATE(clCreateBuffer, 5, 4, a1, a2, nullptr)
CLPROF_ALLOCATE(clCreateBufferWithProperties, 6, 5, a2, a3, nullptr)
CLPROF_ALLOCATE(clCreateImage, 6, 5, a1, 0, whole_of(a3))
CLPROF_ALLOCATE(clCreateImageWithProperties, 7, 6, a2, 0, whole_of(a4))
CLPROF_ALLOCATE(clCreateImage2D, 8, 7, a1, 0, nullptr)
CLPROF_ALLOCATE(clCreateImage3D, 10, 9, a1, 0, nullptr)
CLPROF_ALLOCATE(clCreatePipe, 6, 5, a1, uint64_t{a2} * a3, nullptr)

cl_mem hook::clCreateSubBuffer(const Driver& cl, CLPROF_PARAMS(clCreateSubBuffer, 5)) {
  cl_mem part = cl.clCreateSubBuffer(CLPROF_ARGS(clCreateSubBuffer, 5));
  if (part) follow_view(cl, part, a0);
  return part;
}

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
