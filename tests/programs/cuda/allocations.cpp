// Allocates in each of CUDA's ways, frees some of it, and then fails or destroys its context.
#include "cuda_program.hpp"

namespace {

constexpr size_t kMega = 1'000'000;

void allocate_physical(size_t bytes, CUdeviceptr address) {
  CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle = 0;
  CU(cuMemCreate(&handle, bytes, &properties, 0));  // physical
  CU(cuMemMap(address, bytes, 0, handle, 0));
  CU(cuMemRelease(handle));
}

void allocate() {
  use_device(0);
  CUdeviceptr pointer = 0;
  size_t pitch = 0;
  CUarray array = nullptr;
  void* host = nullptr;
  const CUDA_ARRAY_DESCRIPTOR picture{100, 200, CU_AD_FORMAT_HALF, 4};
  for (const bool is_kept : {false, true}) {
    CU(cuMemAlloc(&pointer, 1 * kMega));  // plain
    if (!is_kept) CU(cuMemFree(pointer));
    CU(cuMemAllocPitch(&pointer, &pitch, 1000, 10, 4));  // pitched
    if (!is_kept) CU(cuMemFree(pointer));
    CU(cuMemAllocManaged(&pointer, 2 * kMega, CU_MEM_ATTACH_GLOBAL));  // managed
    if (!is_kept) CU(cuMemFree(pointer));
    CU(cuMemAllocAsync(&pointer, 3 * kMega, nullptr));  // in a stream
    if (!is_kept) CU(cuMemFreeAsync(pointer, nullptr));
    CU(cuArrayCreate(&array, &picture));  // array
    if (!is_kept) CU(cuArrayDestroy(array));
    CU(cuMemHostAlloc(&host, 4 * kMega, 0));  // pinned
    if (!is_kept) CU(cuMemFreeHost(host));
    allocate_physical(5 * kMega, 0x1000'0000);
    allocate_physical(6 * kMega, 0x1000'0000 + 5 * kMega);
    if (!is_kept) CU(cuMemUnmap(0x1000'0000, 11 * kMega));
  }
}

void fail() {
  allocate();
  CUdeviceptr pointer = 0;
  show("error", cuMemAlloc(&pointer, 100'000 * kMega));  // too much
}

void reset() {
  allocate();
  CU(cuDevicePrimaryCtxReset(0));
}

}  // namespace

int main(int, char** argv) { return run_scenario(argv, {SCENARIO(fail), SCENARIO(reset)}); }
