// Initialisation, devices, contexts and streams.
#include <dlfcn.h>
#include <unistd.h>

#include "driver.hpp"

using namespace fake_cuda;

namespace {

constexpr int kDevices = 2;

CUcontext primary_contexts[kDevices];
thread_local CUcontext current = nullptr;
thread_local CUcontext pushed[8];
thread_local size_t pushed_count = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void load_injection() {
  const char* const path = std::getenv("CUDA_INJECTION64_PATH");
  void* const library = path ? dlopen(path, RTLD_NOW) : nullptr;
  void* const entry = library ? dlsym(library, "InitializeInjection") : nullptr;
  if (entry) reinterpret_cast<int (*)()>(entry)();
}

CUresult destroy(CUcontext context) {
  if (!context) return CUDA_ERROR_INVALID_CONTEXT;
  resource_callback(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
  wait_for_device();
  context->destroyed = true;
  primary_contexts[context->device] = nullptr;
  if (current == context) current = nullptr;
  return CUDA_SUCCESS;
}

CUresult end_context(Call call, const std::function<CUresult()>& body) {
  call.needs_context = false;
  return traced(call, body);
}

CUresult give_uuid(CUuuid* uuid, CUdevice device, const char* slice) {
  std::memset(uuid, 0xa0 + device, sizeof *uuid);
  if (slice) uuid->bytes[0] = *slice;
  return usable();
}

CUresult status_of_stream(CUstream stream) {
  const std::lock_guard lock(driver().mutex);
  return driver().waiting.empty() && stream->free_at < now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

}  // namespace

CUcontext fake_cuda::current_context() { return current; }

CUcontext fake_cuda::alive(CUcontext context) {
  if (context && context->destroyed) misuse("a context was used after its destruction");
  return context;
}

CUresult fake_cuda::refuse_during_capture() {
  CUgraph capture = driver().capture;
  if (!capture || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  capture->invalidated = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

extern "C" {

CUresult cuInit(unsigned) {
  int nobody = 0;
  if (driver().process == nobody && driver().process.compare_exchange_strong(nobody, getpid())) {
    const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    driver().launches_block = blocking && *blocking == '1';
    load_injection();
  }
  return usable();
}

// As the real one, it gives the driver's own functions and never a preloaded library's.
CUresult cuGetProcAddress_v2(const char* name, void** function, int, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  const std::map<std::string_view, void*> functions{
      {"cuLaunchKernel", reinterpret_cast<void*>(cuLaunchKernel)},
      {"cuCtxGetCurrent", reinterpret_cast<void*>(cuCtxGetCurrent)},
      {"cuDeviceGet", reinterpret_cast<void*>(cuDeviceGet)},
      {"cuDeviceGetAttribute", reinterpret_cast<void*>(cuDeviceGetAttribute)},
      {"cuDevicePrimaryCtxGetState", reinterpret_cast<void*>(cuDevicePrimaryCtxGetState)}};
  *function = functions.contains(name) ? functions.at(name) : nullptr;
  return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "an error of the stand-in driver";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return answer(count, kDevices); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal < kDevices ? answer(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Stand-in GPU %c", 'A' + device);
  return usable();
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return answer(value, 132);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return answer(value, 1'980'000);
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return answer(value, 32);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return answer(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return answer(value, 49152);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, 227 << 10);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return answer(value, 228 << 10);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return answer(value, 2048);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return answer(value, 32);
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return answer(value, 1 << 16);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return answer(value, 50 << 20);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return answer(value, 2'600'000);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return answer(value, 5120);
    default: return answer(value, 0);
  }
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) { return answer(bytes, size_t{80} << 30); }

// Only the second tells the MIG slices of a GPU apart. Some headers give it the name of the first.
CUresult first_uuid(CUuuid*, CUdevice) asm("cuDeviceGetUuid");
CUresult first_uuid(CUuuid* uuid, CUdevice device) { return give_uuid(uuid, device, nullptr); }
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return give_uuid(uuid, device, std::getenv("FAKE_CUDA_MIG_SLICE"));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (const CUresult status = usable()) return status;
  CUcontext& primary = primary_contexts[device];
  if (primary) {
    ++primary->references;
  } else {
    primary = new CUctx_st{driver().next_context++, device};
    resource_callback(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, primary);
  }
  return answer(context, primary);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  *flags = 0;
  return answer(is_active, primary_contexts[device] != nullptr);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return end_context(CALL(cuDevicePrimaryCtxRelease_v2, &device), [&] {
    CUcontext primary = primary_contexts[device];
    return primary && --primary->references > 0 ? CUDA_SUCCESS : destroy(primary);
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return end_context(CALL(cuDevicePrimaryCtxReset_v2, &device),
                     [&] { return destroy(primary_contexts[device]); });
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  const CUresult status = end_context(CALL(cuCtxDestroy_v2, &context), [&] { return destroy(context); });
  if (context) context->freed = true;
  return status;
}

CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return answer(&current, alive(context)); }

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  if (pushed_count == std::size(pushed)) misuse("contexts are pushed and never popped");
  pushed[pushed_count++] = current;
  return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  if (pushed_count == 0) misuse("a context was popped that was never pushed");
  if (context) *context = current;
  return answer(&current, pushed[--pushed_count]);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return current ? answer(device, current->device) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetLimit(size_t* value, CUlimit) { return answer(value, 1 << 20); }
CUresult cuCtxSetLimit(CUlimit, size_t) { return usable(); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (!context && !(context = current)) return CUDA_ERROR_INVALID_CONTEXT;
  if (context->freed) misuse("a context was asked for its id after it was freed");
  return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : answer(id, context->id);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  CUstream made = stream_with_id(driver().next_stream++);
  made->context = current;
  return answer(stream, made);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, resolve(stream)->context ?: current);
}

// The handle comes back with a new id, as a freed address does.
CUresult cuStreamDestroy_v2(CUstream stream) {
  resource_callback(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, current, stream);
  return answer(&stream->id, driver().next_stream++);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) { return answer(id, resolve(stream)->id); }

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer(status, resolve(stream)->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : 0);
}

#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode**, const CUgraphEdgeData**,
                                size_t* dependencies) {
  CUgraph capture = capture_on(stream);
  if (id && capture) *id = capture->id;
  if (graph) *graph = capture;
  if (dependencies) *dependencies = 0;
  return cuStreamIsCapturing(stream, status);
}
#endif

CUresult cuStreamQuery(CUstream stream) {
  const cuStreamQuery_params parameters{stream};
  return traced(CALL(cuStreamQuery, &parameters), [&] { return status_of_stream(resolve(stream)); });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return usable();
}

}  // extern "C"
