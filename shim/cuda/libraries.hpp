// The functions of CUPTI and of the driver that we call. Neither library is linked.
#pragma once

#include <string>
#include <vector>

#include "cuda/guest/shared_functions.hpp"

namespace clprof::shim::cuda {

// clang-format off
// Beside those that we replace.
#define CLPROF_CUPTI_FUNCTIONS(X) \
  X(cuptiGetStreamIdEx) X(cuptiGetDeviceId) X(cuptiGetContextId) X(cuptiGetGraphNodeId) \
  X(cuptiSetThreadIdType) X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) \
  X(cuptiActivityPushExternalCorrelationId) X(cuptiActivityPopExternalCorrelationId)

#define CLPROF_DRIVER_FUNCTIONS(X) \
  X(cuDriverGetVersion) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem_v2) \
  X(cuCtxSetCurrent) X(cuCtxGetCurrent) X(cuCtxPushCurrent_v2) X(cuCtxPopCurrent_v2) \
  X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) X(cuStreamIsCapturing) X(cuGraphNodeGetType) \
  X(cuThreadExchangeStreamCaptureMode) X(cuFuncGetAttribute) X(cuLaunchKernel)

// These are missing from some releases of the headers, or stand there for a later version.
#define CLPROF_SPELLED_DRIVER_FUNCTIONS(X) \
  X(cuDeviceGetUuid, CUuuid*, CUdevice) \
  X(cuDeviceGetUuid_v2, CUuuid*, CUdevice) \
  X(cuGraphGetNodes, CUgraph, CUgraphNode*, size_t*) \
  X(cuStreamGetCtx, CUstream, CUcontext*) \
  X(cuCtxSynchronize) \
  X(cuCtxGetDevice, CUdevice*) \
  X(cuCtxGetId, CUcontext, unsigned long long*) \
  X(cuStreamGetId, CUstream, unsigned long long*) \
  X(cuEventElapsedTime, float*, CUevent, CUevent) \
  X(cuFuncGetName, const char**, CUfunction) \
  X(cuKernelGetName, const char**, CUfunction)
// clang-format on
#undef cuDeviceGetUuid
#undef cuEventElapsedTime

// A function that the library lacks returns an error.
template <class Function, auto kMissing>
class Imported;
template <class Result, class... Args, auto kMissing>
class Imported<Result(Args...), kMissing> {
 public:
  Result operator()(Args... args) const { return function_ ? function_(args...) : kMissing; }
  void bind(void* address) { function_ = reinterpret_cast<Result (*)(Args...)>(address); }
  const void* address() const { return reinterpret_cast<const void*>(function_); }

 private:
  Result (*function_)(Args...) = nullptr;
};

// A function that we do not replace, by which a copy of CUPTI is found.
inline constexpr const char* kInEveryCupti = "cuptiActivityGetNextRecord";

struct Cupti {
  template <class Function>
  using Import = Imported<Function, CUPTI_ERROR_NOT_SUPPORTED>;
#define X(function) Import<decltype(::function)> function;
  CLPROF_CUPTI_FUNCTIONS(X)
#undef X
#define X(function, parameters, arguments) Import<CUptiResult parameters> function;
  CLPROF_SHARED_FUNCTIONS(X)
#undef X
  Import<CUptiResult(CUpti_CallbackId, uint8_t)> cuptiActivityEnableDriverApi, cuptiActivityEnableRuntimeApi;

  // The one table for the copy of CUPTI that holds `address`. Null if there is no such copy.
  static const Cupti* at(const void* address);
  // Null, with the loader's message, if it cannot be loaded. It does not stand in for the program's own copy.
  static const Cupti* load(const std::string& path, std::string& error);

  std::string path() const;
};

struct Driver {
  template <class Function>
  using Import = Imported<Function, CUDA_ERROR_NOT_INITIALIZED>;
#define X(function) Import<decltype(::function)> function;
  CLPROF_DRIVER_FUNCTIONS(X)
#undef X
#define X(function, ...) Import<CUresult(__VA_ARGS__)> function;
  CLPROF_SPELLED_DRIVER_FUNCTIONS(X)
#undef X
  Import<decltype(::cuLaunchKernel)> cuLaunchKernel_ptsz;
  Import<CUresult(CUcontext)> cuCtxDestroy_v2;
  Import<CUresult(CUdevice)> cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxReset_v2;
};

// The driver that the host has loaded. We never load it ourselves.
const Driver& driver();

// While it lives, this thread's driver calls are ours, and are not recorded.
class OwnCalls {
 public:
  OwnCalls() { ++depth; }
  ~OwnCalls() { --depth; }
  static bool are_under_way() { return depth != 0; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local unsigned depth = 0;
};

}  // namespace clprof::shim::cuda
