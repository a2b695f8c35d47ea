// What the CUDA test programs share.
#pragma once

#include <cuda.h>

#include "../program.hpp"

#define CU(call) require_success(call, #call, __LINE__)

// The header declares these only in other configurations or releases.
extern "C" {
decltype(cuLaunchKernel) cuLaunchKernel_ptsz;
decltype(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
decltype(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
decltype(cuGraphLaunch) cuGraphLaunch_ptsz;
CUresult cuCtxSynchronize_v2(CUcontext context);
CUresult cuProfilerStart();
CUresult cuProfilerStop();
}

inline CUcontext use_device(int ordinal) {
  CUcontext context = nullptr;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, ordinal));
  CU(cuCtxSetCurrent(context));
  return context;
}

inline CUfunction function_named(const char* name) {
  CUfunction function = nullptr;
  CU(cuModuleGetFunction(&function, nullptr, name));
  return function;
}

// As the CUDA runtime finds it, past any preloaded library.
inline decltype(&cuLaunchKernel) runtime_launch() {
  void* function = nullptr;
  CU(cuGetProcAddress("cuLaunchKernel", &function, CUDA_VERSION, 0, nullptr));
  return reinterpret_cast<decltype(&cuLaunchKernel)>(function);
}
