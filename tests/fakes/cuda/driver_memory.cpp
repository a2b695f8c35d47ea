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

template <class Pointer>
CUresult allocate(Pointer* pointer, size_t bytes, CUmemorytype type) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::lock_guard lock(mutex);
  allocations[reinterpret_cast<uintptr_t>(memory)] = {bytes, type};
  return answer(pointer, std::bit_cast<Pointer>(memory));
}

CUresult release(uintptr_t address) {
  const std::lock_guard lock(mutex);
  const auto entry = allocations.extract(address);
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
