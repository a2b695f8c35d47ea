// Initialisation, devices, contexts, streams, modules, memory and events.
#include <dlfcn.h>
#include <unistd.h>

#include "driver.hpp"

using namespace fake_cuda;

struct CUevent_st {
  CUcontext context;
  std::shared_ptr<Span> span;
};

namespace {

constexpr int kDevices = 2;

CUcontext primary_contexts[kDevices];
thread_local CUcontext current = nullptr;
thread_local CUcontext pushed[8];
thread_local size_t pushed_count = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class Value, class Answer>
CUresult answer(Value* out, Answer value) {
  const CUresult status = usable();
  if (status == CUDA_SUCCESS) *out = static_cast<Value>(value);
  return status;
}

void load_injection() {
  const char* const path = std::getenv("CUDA_INJECTION64_PATH");
  void* const library = path ? dlopen(path, RTLD_NOW) : nullptr;
  void* const entry = library ? dlsym(library, "InitializeInjection") : nullptr;
  if (entry) reinterpret_cast<int (*)()>(entry)();
}

CUcontext alive(CUcontext context) {
  if (context && context->destroyed) misuse("a context was used after its destruction");
  return context;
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

CUresult status_of(CUevent event) {
  if (const CUresult status = usable()) return status;
  alive(event->context);
  if (const CUresult status = refuse_during_capture()) return status;
  if (driver().faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return !event->span || event->span->finished() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

}  // namespace

CUcontext fake_cuda::current_context() { return current; }

CUresult fake_cuda::refuse_during_capture() {
  CUgraph capture = driver().capture;
  if (!capture || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  capture->invalidated = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

extern "C" {

CUresult cuInit(unsigned) {
  int nobody = 0;
  if (driver().process.compare_exchange_strong(nobody, getpid())) {
    const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    driver().launches_block = blocking && *blocking == '1';
    load_injection();
  }
  return usable();
}

// As the real one, it gives the driver's own functions and never a preloaded library's.
CUresult cuGetProcAddress_v2(const char* name, void** function, int, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  *function = std::strcmp(name, "cuLaunchKernel") == 0 ? reinterpret_cast<void*>(cuLaunchKernel) : nullptr;
  return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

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
    default: return answer(value, 0);
  }
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) { return answer(bytes, size_t{80} << 30); }

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::memset(uuid, 0xa0 + device, sizeof *uuid);
  return usable();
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

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  CUcontext primary = primary_contexts[device];
  return primary && --primary->references > 0 ? CUDA_SUCCESS : destroy(primary);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) { return destroy(primary_contexts[device]); }

CUresult cuCtxDestroy_v2(CUcontext context) {
  const CUresult status = destroy(context);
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

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (!context && !(context = current)) return CUDA_ERROR_INVALID_CONTEXT;
  if (context->freed) misuse("a context was asked for its id after it was freed");
  return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : answer(id, context->id);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return answer(stream, stream_with_id(driver().next_stream++));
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

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return usable();
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const cuModuleLoadData_params parameters{module, image};
  return traced(CALL(cuModuleLoadData, &parameters), [&] { return answer(module, nullptr); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  static auto& functions = *new std::map<std::string, CUfunc_st>;
  const std::lock_guard lock(driver().mutex);
  return answer(function, &functions.try_emplace(name, CUfunc_st{name}).first->second);
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return function ? answer(name, function->name.c_str()) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetName(const char**, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return answer(value, kRegisters);
  return answer(value, attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? kStaticSharedBytes : 0);
}

CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t bytes) {
  const cuMemAlloc_v2_params parameters{pointer, bytes};
  return traced(CALL(cuMemAlloc_v2, &parameters), [&] { return answer(pointer, 0x7000'0000); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return current ? answer(event, new CUevent_st{current}) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (const CUresult status = usable()) return status;
  if (alive(event->context) != current) return CUDA_ERROR_INVALID_HANDLE;
  if (resolve(stream)->capture) misuse("an event was recorded into the program's graph");
  event->span = schedule(resolve(stream), 0);
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) { return status_of(event); }

CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
  if (!first->span || !last->span) return CUDA_ERROR_INVALID_HANDLE;
  for (CUevent event : {first, last}) {
    if (const CUresult status = status_of(event)) return status;
  }
  return answer(milliseconds, static_cast<int64_t>(last->span->end - first->span->end) / 1e6);
}

// The header renames these two, and the real library has both names.
CUresult first_cuDeviceGetUuid(CUuuid*, CUdevice) asm("cuDeviceGetUuid");
CUresult first_cuEventElapsedTime(float*, CUevent, CUevent) asm("cuEventElapsedTime");
#ifdef cuDeviceGetUuid
CUresult first_cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid(uuid, device); }
#endif
#ifdef cuEventElapsedTime
CUresult first_cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
  return cuEventElapsedTime(milliseconds, first, last);
}
#endif

}  // extern "C"
