#include "input/nvprof/cuda_call_names.hpp"

#include <span>

#include "log/vocabulary/cuda_calls.hpp"

namespace clprof::input {
namespace {

struct NumberedCall {
  int64_t number;
  const char* name;
};

constexpr NumberedCall kRuntimeCalls[] = {
    {3, "cudaGetDeviceCount"},
    {4, "cudaGetDeviceProperties"},
    {8, "cudaConfigureCall"},
    {9, "cudaSetupArgument"},
    {10, "cudaGetLastError"},
    {11, "cudaPeekAtLastError"},
    {13, "cudaLaunch"},
    {16, "cudaSetDevice"},
    {17, "cudaGetDevice"},
    {20, "cudaMalloc"},
    {21, "cudaMallocPitch"},
    {22, "cudaFree"},
    {25, "cudaMallocHost"},
    {26, "cudaFreeHost"},
    {27, "cudaHostAlloc"},
    {31, "cudaMemcpy"},
    {32, "cudaMemcpy2D"},
    {39, "cudaMemcpyToSymbol"},
    {40, "cudaMemcpyFromSymbol"},
    {41, "cudaMemcpyAsync"},
    {44, "cudaMemcpy2DAsync"},
    {49, "cudaMemset"},
    {51, "cudaMemsetAsync"},
    {126, "cudaThreadSynchronize"},
    {129, "cudaStreamCreate"},
    {131, "cudaStreamSynchronize"},
    {133, "cudaEventCreate"},
    {134, "cudaEventCreateWithFlags"},
    {135, "cudaEventRecord"},
    {136, "cudaEventDestroy"},
    {137, "cudaEventSynchronize"},
    {138, "cudaEventQuery"},
    {139, "cudaEventElapsedTime"},
    {144, "cudaMemcpy3D"},
    {145, "cudaMemcpy3DAsync"},
    {147, "cudaStreamWaitEvent"},
    {160, "cudaMemcpyPeer"},
    {161, "cudaMemcpyPeerAsync"},
    {164, "cudaDeviceReset"},
    {165, "cudaDeviceSynchronize"},
    {206, "cudaMallocManaged"},
    {211, "cudaLaunchKernel"},
    {269, "cudaLaunchCooperativeKernel"},
    {311, "cudaGraphLaunch"},
    {315, "cudaStreamBeginCapture"},
    {316, "cudaStreamBeginCapture"},
    {319, "cudaStreamEndCapture"},
    {320, "cudaStreamEndCapture"},
    {430, "cudaLaunchKernelExC"},
};

#define X(function, id, per_thread_id, description) {id, #function}, {per_thread_id, #function},
constexpr NumberedCall kDriverCalls[] = {CLPROF_CUDA_CALLS(X)};
#undef X

}  // namespace

std::string cuda_call_name(bool is_runtime, int64_t number) {
  for (const NumberedCall& call : is_runtime ? std::span<const NumberedCall>(kRuntimeCalls) : kDriverCalls) {
    if (call.number == number && number != 0) return call.name;
  }
  return (is_runtime ? "runtime call " : "driver call ") + std::to_string(number);
}

}  // namespace clprof::input
