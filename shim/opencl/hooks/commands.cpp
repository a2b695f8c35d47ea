// Commands other than kernels: copies, fills, maps, migration, markers and interop.
#include "opencl/enqueue.hpp"
#include "opencl/hooks/allocations.hpp"
#include "opencl/objects/memory.hpp"

namespace clprof::shim::opencl {
namespace {

// Most of these differ only in how they are described. `a0` is the queue, and the wait list and the event
// come last; the others are numbered as in the OpenCL specification.
#define CLPROF_ENQUEUE(function, count, last, blocks, description)                               \
  cl_int hook::function(const Driver& cl, CLPROF_PARAMS(function, count)) {                      \
    const auto arguments = std::tie(CLPROF_ARGS(function, count));                               \
    return enqueue(                                                                              \
        cl,                                                                                      \
        {#function, a0, std::get<(count)-3>(arguments), std::get<(count)-2>(arguments), a##last, \
         (blocks) != CL_FALSE},                                                                  \
        [&] { return place_operands(CLPROF_ARGS(function, count)), description; },               \
        [&](cl_event* event) { return cl.function(CLPROF_ARGS(function, last), event); });       \
  }

Site image_site(Kind kind, const Driver& cl, cl_mem image, const size_t* region) {
  return command_site(kind, image_region_size(cl, image, region));
}

Site svm_map_site(const void* pointer, size_t size) {
  note_mapping(pointer, size);
  return command_site(Kind::map, size);
}

Site svm_migrate_site(cl_uint count, const void** pointers, const size_t* sizes) {
  uint64_t total = 0;
  for (cl_uint i = 0; pointers && i < count; ++i)
    total += sizes && sizes[i] ? sizes[i] : device_bytes_from(pointers[i]);
  return command_site(Kind::migrate, total);
}

// Map calls return a pointer, and report errors through a parameter that may be null.
template <class Map>
void* enqueue_map(const Driver& cl, const EnqueueCall& call, uint64_t size, cl_int* error, Map&& map) {
  void* pointer = nullptr;
  cl_int own_error = CL_SUCCESS;
  cl_int* const status = error ? error : &own_error;
  enqueue(
      cl, call, [&] { return command_site(Kind::map, size); },
      [&](cl_event* event) {
        pointer = map(event, status);
        return pointer ? CL_SUCCESS : *status;
      });
  if (pointer) note_mapping(pointer, size);
  return pointer;
}

}  // namespace

CLPROF_ENQUEUE(clEnqueueReadBuffer, 9, 8, a2, command_site(Kind::copy_d2h, a4))
CLPROF_ENQUEUE(clEnqueueWriteBuffer, 9, 8, a2, command_site(Kind::copy_h2d, a4))
CLPROF_ENQUEUE(clEnqueueCopyBuffer, 9, 8, CL_FALSE, command_site(Kind::copy_d2d, a5))
CLPROF_ENQUEUE(clEnqueueReadBufferRect, 14, 13, a2, command_site(Kind::copy_d2h, region_size(a5)))
CLPROF_ENQUEUE(clEnqueueWriteBufferRect, 14, 13, a2, command_site(Kind::copy_h2d, region_size(a5)))
CLPROF_ENQUEUE(clEnqueueCopyBufferRect, 13, 12, CL_FALSE, command_site(Kind::copy_d2d, region_size(a5)))
CLPROF_ENQUEUE(clEnqueueReadImage, 11, 10, a2, image_site(Kind::copy_d2h, cl, a1, a4))
CLPROF_ENQUEUE(clEnqueueWriteImage, 11, 10, a2, image_site(Kind::copy_h2d, cl, a1, a4))
CLPROF_ENQUEUE(clEnqueueCopyImage, 9, 8, CL_FALSE, image_site(Kind::copy_d2d, cl, a1, a5))
CLPROF_ENQUEUE(clEnqueueCopyImageToBuffer, 9, 8, CL_FALSE, image_site(Kind::copy_d2d, cl, a1, a4))
CLPROF_ENQUEUE(clEnqueueCopyBufferToImage, 9, 8, CL_FALSE, image_site(Kind::copy_d2d, cl, a2, a5))
CLPROF_ENQUEUE(clEnqueueFillBuffer, 9, 8, CL_FALSE, command_site(Kind::fill, a5))
CLPROF_ENQUEUE(clEnqueueFillImage, 8, 7, CL_FALSE, image_site(Kind::fill, cl, a1, a4))
CLPROF_ENQUEUE(clEnqueueUnmapMemObject, 6, 5, CL_FALSE, command_site(Kind::unmap, mapping_size(a2)))
CLPROF_ENQUEUE(clEnqueueMigrateMemObjects, 7, 6, CL_FALSE,
               (place_migrated(a0, a1, a2, a3), command_site(Kind::migrate, total_size(cl, a1, a2))))
CLPROF_ENQUEUE(clEnqueueSVMMemcpy, 8, 7, a1, pointer_copy_site(a2, a3, a4))
CLPROF_ENQUEUE(clEnqueueSVMMemFill, 8, 7, CL_FALSE, (note_shared_memory(), command_site(Kind::fill, a4)))
CLPROF_ENQUEUE(clEnqueueSVMMap, 8, 7, a1, svm_map_site(a3, a4))
CLPROF_ENQUEUE(clEnqueueSVMUnmap, 5, 4, CL_FALSE, command_site(Kind::unmap, mapping_size(a1)))
CLPROF_ENQUEUE(clEnqueueSVMMigrateMem, 8, 7, CL_FALSE, svm_migrate_site(a1, a2, a3))
CLPROF_ENQUEUE(clEnqueueMarkerWithWaitList, 4, 3, CL_FALSE, command_site(Kind::marker))
CLPROF_ENQUEUE(clEnqueueBarrierWithWaitList, 4, 3, CL_FALSE, command_site(Kind::marker, 0, "barrier"))
CLPROF_ENQUEUE(clEnqueueAcquireGLObjects, 6, 5, CL_FALSE, command_site(Kind::other, 0, "acquire GL objects"))
CLPROF_ENQUEUE(clEnqueueReleaseGLObjects, 6, 5, CL_FALSE, command_site(Kind::other, 0, "release GL objects"))
CLPROF_ENQUEUE(clEnqueueAcquireEGLObjectsKHR, 6, 5, CL_FALSE,
               command_site(Kind::other, 0, "acquire EGL objects"))
CLPROF_ENQUEUE(clEnqueueReleaseEGLObjectsKHR, 6, 5, CL_FALSE,
               command_site(Kind::other, 0, "release EGL objects"))

void* hook::clEnqueueMapBuffer(const Driver& cl, cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               cl_map_flags flags, size_t offset, size_t size, cl_uint waits,
                               const cl_event* wait_list, cl_event* event, cl_int* error) {
  return enqueue_map(cl, {__func__, queue, waits, wait_list, event, blocking != CL_FALSE}, size, error,
                     [&](cl_event* out, cl_int* status) {
                       return cl.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, waits,
                                                    wait_list, out, status);
                     });
}

void* hook::clEnqueueMapImage(const Driver& cl, cl_command_queue queue, cl_mem image, cl_bool blocking,
                              cl_map_flags flags, const size_t* origin, const size_t* region,
                              size_t* row_pitch, size_t* slice_pitch, cl_uint waits,
                              const cl_event* wait_list, cl_event* event, cl_int* error) {
  const uint64_t size = queue ? image_region_size(cl, image, region) : 0;
  return enqueue_map(cl, {__func__, queue, waits, wait_list, event, blocking != CL_FALSE}, size, error,
                     [&](cl_event* out, cl_int* status) {
                       return cl.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                                   slice_pitch, waits, wait_list, out, status);
                     });
}

// Here a null event is an error, which an event of ours would hide.
cl_int hook::clEnqueueMarker(const Driver& cl, cl_command_queue queue, cl_event* event) {
  return enqueue(
      cl, {.call = __func__, .queue = queue, .waits = 0, .event = event, .gives_event = event != nullptr},
      [] { return command_site(Kind::marker); },
      [&](cl_event* out) { return cl.clEnqueueMarker(queue, out); });
}

cl_int hook::clEnqueueBarrier(const Driver& cl, cl_command_queue queue) {
  return enqueue(
      cl, {.call = __func__, .queue = queue, .waits = 0, .event = nullptr, .gives_event = false},
      [] { return command_site(Kind::marker, 0, "barrier"); },
      [&](cl_event*) { return cl.clEnqueueBarrier(queue); });
}

cl_int hook::clEnqueueWaitForEvents(const Driver& cl, cl_command_queue queue, cl_uint count,
                                    const cl_event* events) {
  return enqueue(
      cl,
      {.call = __func__,
       .queue = queue,
       .waits = count,
       .wait_list = events,
       .event = nullptr,
       .gives_event = false},
      [] { return command_site(Kind::marker, 0, "wait for events"); },
      [&](cl_event*) { return cl.clEnqueueWaitForEvents(queue, count, events); });
}

// An idle queue may free them before the call returns, and another thread be given their addresses.
cl_int hook::clEnqueueSVMFree(const Driver& cl, CLPROF_PARAMS(clEnqueueSVMFree, 8)) {
  free_pointers(a1, a2, a3 != nullptr);
  return enqueue(
      cl, {__func__, a0, a5, a6, a7}, [] { return command_site(Kind::other, 0, "free shared memory"); },
      [&](cl_event* event) { return cl.clEnqueueSVMFree(CLPROF_ARGS(clEnqueueSVMFree, 7), event); });
}

}  // namespace clprof::shim::opencl
