// Devices, errors, streams and events.
#include <array>
#include <mutex>
#include <utility>

#include "runtime.hpp"

using namespace fake_cuda;

extern "C" CUresult cuProfilerStart(), cuProfilerStop();

namespace {

thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
std::mutex contexts_mutex;
std::array<CUcontext, 8> contexts{};

CUresult make_current(int device) {
  CUdevice checked = 0;
  if (const CUresult result = cuInit(0)) return result;
  if (const CUresult result = cuDeviceGet(&checked, device)) return result;
  const std::lock_guard lock(contexts_mutex);
  if (!contexts[device]) cuDevicePrimaryCtxRetain(&contexts[device], device);
  current_device = device;
  return cuCtxSetCurrent(contexts[device]);
}

}  // namespace

void fake_cuda::use_context() {
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) != CUDA_SUCCESS || !context) make_current(current_device);
}

cudaError_t fake_cuda::report(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t) { return "cudaErrorOfTheStandIn"; }
const char* cudaGetErrorString(cudaError_t) { return "an error of the stand-in runtime"; }

cudaError_t cudaDriverGetVersion(int* version) { return report(cuDriverGetVersion(version)); }
cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* found) {
  cuGetProcAddress(name, function, static_cast<int>(version), flags, nullptr);
  if (found) *found = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (const CUresult result = cuInit(0)) return report(result);
  return report(cuDeviceGetCount(count));
}
cudaError_t cudaSetDevice(int device) { return report(make_current(device)); }

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return report(cuInit(0));
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (const CUresult result = cuInit(0)) return report(result);
  return report(cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const auto ask = [&](auto& field, cudaDeviceAttr attribute) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, device);
    field = value;
  };
  cudaDeviceProp& all =
      *properties = {.maxThreadsDim = {1024, 1024, 64}, .maxGridSize = {INT32_MAX, 65535, 65535}};
  ask(all.major, cudaDevAttrComputeCapabilityMajor);
  ask(all.minor, cudaDevAttrComputeCapabilityMinor);
  ask(all.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  ask(all.warpSize, cudaDevAttrWarpSize);
  ask(all.l2CacheSize, cudaDevAttrL2CacheSize);
  ask(all.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  ask(all.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  ask(all.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  ask(all.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  ask(all.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  ask(all.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  ask(all.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  ask(all.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  cuDeviceGetUuid(&all.uuid, device);
  cuDeviceTotalMem(&all.totalGlobalMem, device);
  return report(cuDeviceGetName(all.name, sizeof all.name, device));
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) {
  *can = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() { return DRIVER(cuCtxSynchronize()); }
cudaError_t cudaDeviceReset() {
  const std::lock_guard lock(contexts_mutex);
  return std::exchange(contexts[current_device], nullptr) ? report(cuDevicePrimaryCtxReset(current_device))
                                                          : cudaSuccess;
}
cudaError_t cudaProfilerStart() { return DRIVER(cuProfilerStart()); }
cudaError_t cudaProfilerStop() { return DRIVER(cuProfilerStop()); }

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return DRIVER(cuStreamCreate(stream, 0)); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return cudaStreamCreate(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return DRIVER(cuStreamDestroy(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return DRIVER(cuStreamQuery(stream)); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return DRIVER(cuStreamSynchronize(stream)); }
cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) {
  return cudaStreamSynchronize(stream ?: cudaStreamPerThread);
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return DRIVER(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return DRIVER(cuEventCreate(event, flags));
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return report(cuEventDestroy(event)); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return DRIVER(cuEventQuery(event)); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return DRIVER(cuEventSynchronize(event)); }
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return DRIVER(cuEventRecordWithFlags(event, stream, flags));
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t last) {
  return DRIVER(cuEventElapsedTime(milliseconds, first, last));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  auto exchanged = static_cast<CUstreamCaptureMode>(*mode);
  const cudaError_t error = DRIVER(cuThreadExchangeStreamCaptureMode(&exchanged));
  *mode = static_cast<cudaStreamCaptureMode>(exchanged);
  return error;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return DRIVER(cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return DRIVER(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, size_t* dependencies) {
  CUstreamCaptureStatus found{};
  const cudaError_t error = DRIVER(cuStreamGetCaptureInfo(stream, &found, reinterpret_cast<cuuint64_t*>(id),
                                                          graph, nullptr, nullptr, dependencies));
  *status = static_cast<cudaStreamCaptureStatus>(found);
  return error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

}  // extern "C"
