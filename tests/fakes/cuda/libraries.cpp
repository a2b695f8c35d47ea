// The functions of cuBLAS, cuDNN, cuFFT and NCCL whose answers or streams matter. make_libraries.py links
// this into each of those libraries, and generates their other functions.
#include <cstring>
#include <map>
#include <mutex>

#include "runtime.hpp"

namespace {

// Each library's handles are pointers to this, but for cuFFT's, which are numbers.
struct Handle {
  CUstream stream = nullptr;
};
thread_local Handle fft_plan;

// cudnnConvolutionFwdAlgoPerf_t and its two backward twins.
struct Algorithm {
  int algorithm = 1, status = 0;
  float milliseconds = 1;
  size_t workspace = 0;
  int is_deterministic = 1, math_type = 0, reserved[3]{};
};

using Any = void*;

int create(Handle** handle) {
  *handle = new Handle;
  return 0;
}

template <class Value>
int give(Value* out, Value value) {
  *out = value;
  return 0;
}

int offer(int* count, Algorithm* best) { return give(count, 1) + give(best, {}); }

int launch(const char* kernel, CUstream stream) {
  static std::mutex mutex;
  static auto& functions = *new std::map<const char*, CUfunction>;
  fake_cuda::use_context();
  std::unique_lock lock(mutex);
  CUfunction& function = functions[kernel];
  if (!function) cuModuleGetFunction(&function, nullptr, kernel);
  lock.unlock();
  const CUlaunchConfig config{132, 1, 1, 256, 1, 1, 0, stream};
  return fake_cuda::report(cuLaunchKernelEx(&config, function, nullptr, nullptr));
}

}  // namespace

extern "C" {

// For the generated functions that compute. Their first argument is the handle.
int stand_in_compute(const Handle* handle, const char* kernel) { return launch(kernel, handle->stream); }

int cublasCreate_v2(Handle** handle) { return create(handle); }
int cublasLtCreate(Handle** handle) { return create(handle); }
int cublasSetStream_v2(Handle* handle, CUstream stream) { return give(&handle->stream, stream); }
int cublasGetMathMode(Any, int* mode) { return give(mode, 0); }
int cublasGetPointerMode_v2(Any, int* mode) { return give(mode, 0); }
size_t cublasLtGetVersion() { return 130000; }

int cublasLtMatmulAlgoGetHeuristic(Any, Any, Any, Any, Any, Any, Any, int, void* result, int* count) {
  constexpr size_t kResultBytes = 96;
  std::memset(result, 0, kResultBytes);
  return give(count, 1);
}

int cublasLtMatmul(Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, size_t,
                   CUstream stream) {
  return launch("stand_in_cublasLtMatmul", stream);
}

int cusparseCreate(Handle** handle) { return create(handle); }
int cusparseSetStream(Handle* handle, CUstream stream) { return give(&handle->stream, stream); }

int cufftSetStream(int, CUstream stream) { return give(&fft_plan.stream, stream); }
int cufftXtMakePlanMany(int, int, Any, Any, long, long, int, Any, long, long, int, long, size_t* workspace) {
  return give<size_t>(workspace, 0);
}
int cufftXtExec() { return stand_in_compute(&fft_plan, "stand_in_fft"); }

// At least what any wheel was built with.
size_t cudnnGetVersion() { return 99'999; }
int cudnnCreate(Handle** handle) { return create(handle); }
int cudnnSetStream(Handle* handle, CUstream stream) { return give(&handle->stream, stream); }
int cudnnGetConvolutionForwardAlgorithm_v7(Any, Any, Any, Any, Any, int, int* count, Algorithm* best) {
  return offer(count, best);
}
int cudnnGetConvolutionBackwardDataAlgorithm_v7(Any, Any, Any, Any, Any, int, int* count, Algorithm* best) {
  return offer(count, best);
}
int cudnnGetConvolutionBackwardFilterAlgorithm_v7(Any, Any, Any, Any, Any, int, int* count, Algorithm* best) {
  return offer(count, best);
}
int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(Any, int, int, Any, Any, Any, Any, Any,
                                                             size_t* bytes) {
  return give<size_t>(bytes, 0);
}
int cudnnGetBatchNormalizationBackwardExWorkspaceSize(Any, int, int, Any, Any, Any, Any, Any, Any, Any,
                                                      size_t* bytes) {
  return give<size_t>(bytes, 0);
}
int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(Any, int, int, Any, Any, size_t* bytes) {
  return give<size_t>(bytes, 0);
}

int ncclGetVersion(int* version) { return give(version, 29'999); }
int ncclCommInitRankConfig(Handle** communicator) { return create(communicator); }
int ncclCommGetAsyncError(Any, int* error) { return give(error, 0); }
int ncclAllReduce(Any, Any, size_t, int, int, Any, CUstream stream) {
  return launch("ncclDevKernel_AllReduce_stand_in", stream);
}
int ncclCommCount(Any, int* count) { return give(count, 1); }
// With one rank, a group has one send, so that stands for the group's kernel.
int ncclSend(Any, size_t, int, int, Any, CUstream stream) { return launch("ncclDevKernel_SendRecv", stream); }
int ncclAlltoAll(Any, Any, size_t, int, Any, CUstream stream) {
  return launch("ncclDevKernel_SendRecv", stream);
}

}  // extern "C"
