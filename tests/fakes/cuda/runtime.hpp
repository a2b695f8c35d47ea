// A stand-in libcudart.so.13, on the stand-in driver's public API. The real one cannot be used, since it asks
// the driver for undocumented tables.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace fake_cuda {

// As the real runtime does at each call: starts the driver, and gives the thread its device's context.
void use_context();

// The two APIs number their errors alike. An error is kept for cudaGetLastError.
cudaError_t report(CUresult result);

}  // namespace fake_cuda

#define DRIVER(call) (fake_cuda::use_context(), fake_cuda::report(call))
