// The extension functions that we record. Parameters are numbered as in the OpenCL registry.
#include "opencl/enqueue.hpp"
#include "opencl/extensions/command_buffers.hpp"
#include "opencl/hooks/allocations.hpp"
#include "opencl/hooks/queues.hpp"
#include "opencl/objects/kernels.hpp"
#include "opencl/objects/memory.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr size_t kNone = 0;  // parameter 0 is the queue, so never a size or a flag

// The queue comes first and the event last.
Word record(const ExtensionCall& call, size_t blocking_at, auto&& describe) {
  const bool blocking = blocking_at != kNone && call.get<cl_bool>(blocking_at) != CL_FALSE;
  return enqueue(call.cl,
                 {call.name, call.get<cl_command_queue>(0), call.waits(), call.wait_list(),
                  call.last<cl_event*>(), blocking},
                 describe,
                 [&](cl_event* event) { return static_cast<cl_int>(call.forward_with_last(event)); });
}

template <Kind kKind, size_t kSizeAt, size_t kBlockingAt = kNone>
Word sized(const ExtensionCall& call) {
  return record(call, kBlockingAt, [&] { return command_site(kKind, call.get<size_t>(kSizeAt)); });
}

// Named after its function.
template <Kind kKind = Kind::other>
Word plain(const ExtensionCall& call) {
  return record(call, kNone, [&] { return command_site(kKind, 0, call.name); });
}

Word copy(const ExtensionCall& call) {
  return record(call, 1, [&] {
    return pointer_copy_site(call.get<void*>(2), call.get<void*>(3), call.get<size_t>(4));
  });
}

Word copy_rectangle(const ExtensionCall& call) {
  return record(call, 1, [&] {
    return pointer_copy_site(call.get<void*>(2), call.get<void*>(3), region_size(call.get<const size_t*>(6)));
  });
}

Word fill_rectangle(const ExtensionCall& call) {
  return record(call, kNone,
                [&] { return command_site(Kind::fill, region_size(call.get<const size_t*>(3))); });
}

// It is given the number of groups, not of items.
Word launch_groups(const ExtensionCall& call) {
  return record(call, kNone, [&] {
    Site site = kernel_site(call.cl, call.get<cl_command_queue>(0), call.get<cl_kernel>(1),
                            call.get<cl_uint>(2), call.get<const size_t*>(4), call.get<const size_t*>(5));
    for (size_t axis = 0; axis < 3; ++axis) site.shape.global[axis] *= site.shape.block[axis];
    return site;
  });
}

// For a function that can be given a pointer into the host's memory.
template <Word (*kHandle)(const ExtensionCall&)>
Word sharing(const ExtensionCall& call) {
  note_shared_memory();
  return kHandle(call);
}

Word forward(const ExtensionCall& call) { return call.forward(); }

Word map(const ExtensionCall& call) {
  note_mapping(call.get<void*>(3), call.get<size_t>(4));
  return sized<Kind::map, 4, 1>(call);
}

Word unmap(const ExtensionCall& call) {
  return record(call, kNone, [&] { return command_site(Kind::unmap, mapping_size(call.get<void*>(1))); });
}

Word migrate_objects(const ExtensionCall& call) {
  return record(call, kNone, [&] {
    place_migrated(call.get<cl_command_queue>(0), call.get<cl_uint>(1), call.get<const cl_mem*>(2),
                   call.get<cl_bitfield>(3));
    return command_site(Kind::migrate, total_size(call.cl, call.get<cl_uint>(1), call.get<const cl_mem*>(2)));
  });
}

template <size_t kSizeAt, log::Memory kKind, size_t kDeviceAt = kNone>
Word allocate(const ExtensionCall& call) {
  const Request request{call.name, call.get<cl_context>(0), kKind, call.get<size_t>(kSizeAt),
                        kDeviceAt != kNone ? call.get<cl_device_id>(kDeviceAt) : nullptr};
  return reinterpret_cast<Word>(create_pointer(call.cl, request, call.last<cl_int*>(), [&](cl_int* error) {
    return reinterpret_cast<void*>(call.forward_with_last(error));
  }));
}

Word allocate_svm(const ExtensionCall& call) {
  const Request request{call.name, call.get<cl_context>(0), log::Memory::device, call.get<size_t>(2)};
  return reinterpret_cast<Word>(create_pointer(
      call.cl, request, nullptr, [&](cl_int*) { return reinterpret_cast<void*>(call.forward()); }));
}

Word create_memory(const ExtensionCall& call, log::Memory kind, size_t bytes) {
  const Request request{call.name, call.get<cl_context>(0), kind, bytes};
  return reinterpret_cast<Word>(create_object(call.cl, request, call.last<cl_int*>(), [&](cl_int* error) {
    return reinterpret_cast<cl_mem>(call.forward_with_last(error));
  }));
}

Word create_intel_buffer(const ExtensionCall& call) {
  return create_memory(call, memory_for(call.get<cl_mem_flags>(2)), call.get<size_t>(3));
}

Word create_nvidia_buffer(const ExtensionCall& call) {
  constexpr cl_bitfield kLocatedOnHost = 1;
  const bool is_on_host = (call.get<cl_bitfield>(2) & kLocatedOnHost) != 0;
  return create_memory(call, is_on_host ? log::Memory::pinned : memory_for(call.get<cl_mem_flags>(1)),
                       call.get<size_t>(3));
}

// The memory is the host's already. The largest size asks for all of it.
Word import_memory(const ExtensionCall& call) {
  const auto bytes = call.get<size_t>(4);
  return create_memory(call, log::Memory::pinned, bytes != SIZE_MAX ? bytes : 0);
}

template <size_t kPointerAt = 1>
Word free_memory(const ExtensionCall& call) {
  free_pointer(call.get<void*>(kPointerAt));
  return call.forward();
}

Word enqueue_free(const ExtensionCall& call) {
  free_pointers(call.get<cl_uint>(1), call.get<void**>(2), call.get<void*>(3) != nullptr);
  return plain<>(call);
}

Word create_queue_with_properties(const ExtensionCall& call) {
  const auto create = [&](const cl_queue_properties* list, cl_int* error) {
    call.arguments[2] = reinterpret_cast<Word>(list);
    return reinterpret_cast<cl_command_queue>(call.forward_with_last(error));
  };
  return reinterpret_cast<Word>(
      create_queue(call.cl, call.get<const cl_queue_properties*>(2), call.last<cl_int*>(), std::ref(create)));
}

constexpr auto kExtensions = std::to_array<Extension>({
    {"clCreateCommandQueueWithPropertiesKHR", 4, create_queue_with_properties},
    {"clCreateCommandBufferKHR", 4, create_command_buffer},
    {"clCommandNDRangeKernelKHR", 12, add_kernel_to_command_buffer},
    {"clEnqueueCommandBufferKHR", 6, enqueue_command_buffer},

    {"clHostMemAllocINTEL", 5, allocate<2, log::Memory::pinned>},
    {"clDeviceMemAllocINTEL", 6, allocate<3, log::Memory::device, 1>},
    {"clSharedMemAllocINTEL", 6, allocate<3, log::Memory::device, 1>},
    {"clCreateBufferWithPropertiesINTEL", 6, create_intel_buffer},
    {"clMemFreeINTEL", 2, free_memory<>},
    {"clMemBlockingFreeINTEL", 2, free_memory<>},
    {"clEnqueueMemcpyINTEL", 8, copy},
    {"clEnqueueMemFillINTEL", 8, sharing<sized<Kind::fill, 4>>},
    {"clEnqueueMemsetINTEL", 7, sharing<sized<Kind::fill, 3>>},
    {"clEnqueueMigrateMemINTEL", 7, sized<Kind::migrate, 2>},
    {"clEnqueueMemAdviseINTEL", 7, plain<>},
    {"clEnqueueReadHostPipeINTEL", 9, sized<Kind::copy_d2h, 5, 3>},
    {"clEnqueueWriteHostPipeINTEL", 9, sized<Kind::copy_h2d, 5, 3>},
    {"clEnqueueReadGlobalVariableINTEL", 10, sized<Kind::copy_d2h, 4, 3>},
    {"clEnqueueWriteGlobalVariableINTEL", 10, sized<Kind::copy_h2d, 4, 3>},
    {"clEnqueueNDCountKernelINTEL", 9, launch_groups},
    {"clSetKernelArgMemPointerINTEL", 3, sharing<forward>},

    {"clCreateBufferNV", 6, create_nvidia_buffer},
    {"clSVMAllocWithPropertiesKHR", 5, allocate<3, log::Memory::device>},
    {"clSVMFreeWithPropertiesKHR", 4, free_memory<3>},
    {"clEnqueueSVMMemcpyRectPOCL", 14, copy_rectangle},
    {"clEnqueueSVMMemFillRectPOCL", 12, sharing<fill_rectangle>},
    {"clEnqueueCopyBufferP2PAMD", 9, sized<Kind::copy_p2p, 5>},

    {"clImportMemoryARM", 6, sharing<import_memory>},
    {"clSetKernelArgSVMPointerARM", 3, sharing<forward>},
    {"clSVMAllocARM", 4, allocate_svm},
    {"clSVMFreeARM", 2, free_memory<>},
    {"clEnqueueSVMFreeARM", 8, enqueue_free},
    {"clEnqueueSVMMemcpyARM", 8, copy},
    {"clEnqueueSVMMemFillARM", 8, sharing<sized<Kind::fill, 4>>},
    {"clEnqueueSVMMapARM", 8, map},
    {"clEnqueueSVMUnmapARM", 5, unmap},

    {"clEnqueueMigrateMemObjectEXT", 7, migrate_objects},
    {"clEnqueueGenerateMipmapIMG", 9, plain<>},
    {"clEnqueueWaitSemaphoresKHR", 7, plain<Kind::marker>},
    {"clEnqueueSignalSemaphoresKHR", 7, plain<Kind::marker>},
    {"clEnqueueAcquireExternalMemObjectsKHR", 6, plain<>},
    {"clEnqueueReleaseExternalMemObjectsKHR", 6, plain<>},
    {"clEnqueueAcquireVA_APIMediaSurfacesINTEL", 6, plain<>},
    {"clEnqueueReleaseVA_APIMediaSurfacesINTEL", 6, plain<>},
    {"clEnqueueAcquireGrallocObjectsIMG", 6, plain<>},
    {"clEnqueueReleaseGrallocObjectsIMG", 6, plain<>},
});

}  // namespace

std::span<const Extension> known_extensions() { return kExtensions; }

}  // namespace clprof::shim::opencl
