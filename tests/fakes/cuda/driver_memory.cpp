// Allocations. The device's memory is the host's, and takes no room until a copy writes to it.
#include <sys/mman.h>

#include <bit>

#include "driver.hpp"

using namespace fake_cuda;

namespace {

struct Allocation {
  size_t bytes;
  CUmemorytype type;
};
std::mutex mutex;
auto& allocations = *new std::map<uintptr_t, Allocation>;
size_t on_device = 0;

CUresult do_nothing() { return CUDA_SUCCESS; }

template <class Pointer>
CUresult allocate(Pointer* pointer, size_t bytes, CUmemorytype type) {
  const std::lock_guard lock(mutex);
  size_t capacity = 0;
  cuDeviceTotalMem(&capacity, 0);
  if (type == CU_MEMORYTYPE_DEVICE && bytes > capacity - on_device) return CUDA_ERROR_OUT_OF_MEMORY;
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  if (type == CU_MEMORYTYPE_DEVICE) on_device += bytes;
  allocations[reinterpret_cast<uintptr_t>(memory)] = {bytes, type};
  return answer(pointer, std::bit_cast<Pointer>(memory));
}

CUresult release(uintptr_t address) {
  const std::lock_guard lock(mutex);
  const auto entry = allocations.extract(address);
  if (entry && entry.mapped().type == CU_MEMORYTYPE_DEVICE) on_device -= entry.mapped().bytes;
  if (entry) munmap(std::bit_cast<void*>(address), entry.mapped().bytes);
  return entry || address == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Zero for memory that the driver did not give.
unsigned type_at(uintptr_t address) {
  const std::lock_guard lock(mutex);
  auto entry = allocations.upper_bound(address);
  if (entry == allocations.begin()) return 0;
  --entry;
  return address - entry->first < entry->second.bytes ? entry->second.type : 0;
}

}  // namespace

bool fake_cuda::is_pinned(const void* pointer) {
  return type_at(reinterpret_cast<uintptr_t>(pointer)) == CU_MEMORYTYPE_HOST;
}

extern "C" {

CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t bytes) {
  const cuMemAlloc_v2_params parameters{pointer, bytes};
  return traced(CALL(cuMemAlloc_v2, &parameters),
                [&] { return allocate(pointer, bytes, CU_MEMORYTYPE_DEVICE); });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  const cuMemHostAlloc_params parameters{pointer, bytes, flags};
  return traced(CALL(cuMemHostAlloc, &parameters),
                [&] { return allocate(pointer, bytes, CU_MEMORYTYPE_HOST); });
}

CUresult cuMemFree_v2(CUdeviceptr pointer) {
  const cuMemFree_v2_params parameters{pointer};
  return traced(CALL(cuMemFree_v2, &parameters), [&] { return release(pointer); });
}

CUresult cuMemFreeHost(void* pointer) {
  const cuMemFreeHost_params parameters{pointer};
  return traced(CALL(cuMemFreeHost, &parameters),
                [&] { return release(reinterpret_cast<uintptr_t>(pointer)); });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height,
                            unsigned element) {
  const cuMemAllocPitch_v2_params parameters{pointer, pitch, width, height, element};
  return traced(CALL(cuMemAllocPitch_v2, &parameters), [&] {
    *pitch = (width + 511) / 512 * 512;
    return allocate(pointer, *pitch * height, CU_MEMORYTYPE_DEVICE);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t bytes, unsigned flags) {
  const cuMemAllocManaged_params parameters{pointer, bytes, flags};
  return traced(CALL(cuMemAllocManaged, &parameters),
                [&] { return allocate(pointer, bytes, CU_MEMORYTYPE_UNIFIED); });
}

CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t bytes, CUstream stream) {
  const cuMemAllocAsync_params parameters{pointer, bytes, stream};
  return traced(CALL(cuMemAllocAsync, &parameters),
                [&] { return allocate(pointer, bytes, CU_MEMORYTYPE_DEVICE); });
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  const cuMemFreeAsync_params parameters{pointer, stream};
  return traced(CALL(cuMemFreeAsync, &parameters), [&] { return release(pointer); });
}

CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description) {
  const cuArrayCreate_v2_params parameters{array, description};
  return traced(CALL(cuArrayCreate_v2, &parameters), [&] { return allocate(array, 1, CU_MEMORYTYPE_ARRAY); });
}

CUresult cuArrayDestroy(CUarray array) {
  const cuArrayDestroy_params parameters{array};
  return traced(CALL(cuArrayDestroy, &parameters),
                [&] { return release(reinterpret_cast<uintptr_t>(array)); });
}

// As a real driver may, it gives a handle out again as soon as that is released.
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  const cuMemCreate_params parameters{handle, bytes, properties, flags};
  return traced(CALL(cuMemCreate, &parameters), [&] { return answer(handle, 1); });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  const cuMemRelease_params parameters{handle};
  return traced(CALL(cuMemRelease, &parameters), do_nothing);
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  const cuMemMap_params parameters{address, bytes, offset, handle, flags};
  return traced(CALL(cuMemMap, &parameters), do_nothing);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  const cuMemUnmap_params parameters{address, bytes};
  return traced(CALL(cuMemUnmap, &parameters), do_nothing);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  const unsigned type = type_at(pointer);
  if (type == 0) return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return answer(static_cast<unsigned*>(value), type);
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER) return CUDA_ERROR_NOT_SUPPORTED;
  return answer(static_cast<CUdeviceptr*>(value), pointer);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr pointer) {
  for (unsigned i = 0; i < count; ++i) cuPointerGetAttribute(values[i], attributes[i], pointer);
  return usable();
}

}  // extern "C"
