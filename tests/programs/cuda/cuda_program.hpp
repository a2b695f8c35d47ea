// What the CUDA test programs share.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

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
  static const auto find = reinterpret_cast<decltype(&cuGetProcAddress)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* function = nullptr;
  CU(find("cuLaunchKernel", &function, CUDA_VERSION, 0, nullptr));
  return reinterpret_cast<decltype(&cuLaunchKernel)>(function);
}
