// Kernels, memory and graphs.
#include <bit>
#include <mutex>
#include <unordered_map>

#include "control.hpp"
#include "runtime.hpp"

using namespace fake_cuda;

namespace {

// nvcc makes each binary register its kernels, by the address of a host function and by their real names.
struct Kernel {
  const char* name;
  CUfunction function = nullptr;
};
std::mutex mutex;
auto& kernels = *new std::unordered_map<const void*, Kernel>;

thread_local cudaLaunchConfig_t pushed_configuration;

CUfunction function_for(const void* host_function) {
  use_context();
  static CUmodule module = [] {
    CUmodule loaded = nullptr;
    cuModuleLoadData(&loaded, "");
    return loaded;
  }();
  const std::lock_guard lock(mutex);
  Kernel& kernel = kernels.at(host_function);
  if (!kernel.function) cuModuleGetFunction(&kernel.function, module, kernel.name);
  return kernel.function;
}

// As the real runtime does, it gets the function from the driver, past any preloaded library.
cudaError_t launch(CUfunction function, dim3 grid, dim3 block, void** arguments, size_t shared,
                   CUstream stream) {
  static const auto launch_kernel = [] {
    void* found = nullptr;
    cuGetProcAddress("cuLaunchKernel", &found, CUDA_VERSION, 0, nullptr);
    return reinterpret_cast<decltype(&cuLaunchKernel)>(found);
  }();
  return DRIVER(launch_kernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                              arguments, nullptr));
}

CUdeviceptr on_device(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

cudaError_t copy_and_wait(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                          cudaStream_t stream) {
  if (const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream)) return error;
  return cudaStreamSynchronize(stream);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the code that nvcc generates calls these
extern "C" {

void** __cudaRegisterFatBinary(void* binary) {
  register_code();
  return static_cast<void**>(binary);
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void**, const void* host_function, char*, const char* name) {
  const std::lock_guard lock(mutex);
  kernels[host_function] = {name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed_configuration = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  *grid = pushed_configuration.gridDim;
  *block = pushed_configuration.blockDim;
  *shared = pushed_configuration.dynamicSmemBytes;
  *stream = pushed_configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(CUfunction* function, const void* host_function) {
  *function = function_for(host_function);
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(CUfunction function, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  return launch(function, grid, block, arguments, shared, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(CUfunction function, dim3 grid, dim3 block, void** arguments,
                                    size_t shared, cudaStream_t stream) {
  return launch(function, grid, block, arguments, shared, stream ?: cudaStreamPerThread);
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return launch(function_for(kernel), grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, cudaStream_t stream) {
  return DRIVER(cuLaunchCooperativeKernel(function_for(kernel), grid.x, grid.y, grid.z, block.x, block.y,
                                          block.z, shared, stream, arguments));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  const dim3 grid = config->gridDim, block = config->blockDim;
  const auto shared = static_cast<unsigned>(config->dynamicSmemBytes);
  const CUlaunchConfig converted{grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, config->stream};
  return DRIVER(cuLaunchKernelEx(&converted, function_for(kernel), arguments, nullptr));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  const auto ask = [&](CUfunction_attribute attribute) {
    int value = 0;
    cuFuncGetAttribute(&value, attribute, function_for(kernel));
    return value;
  };
  *attributes = {.sharedSizeBytes = static_cast<size_t>(ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
                 .maxThreadsPerBlock = ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                 .numRegs = ask(CU_FUNC_ATTRIBUTE_NUM_REGS),
                 .ptxVersion = 90,
                 .binaryVersion = 90};
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int, size_t) {
  *blocks = 2;
  return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int block,
                                                                   size_t shared, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, block, shared);
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return DRIVER(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes));
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return DRIVER(cuMemHostAlloc(pointer, bytes, flags));
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }
cudaError_t cudaFree(void* pointer) { return DRIVER(cuMemFree(on_device(pointer))); }
cudaError_t cudaFreeHost(void* pointer) { return DRIVER(cuMemFreeHost(pointer)); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const cudaError_t error = DRIVER(cuDeviceTotalMem(total, 0));
  *free = *total;
  return error;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  unsigned type = cudaMemoryTypeUnregistered;
  cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, on_device(pointer));
  *attributes = {.type = static_cast<cudaMemoryType>(type)};
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyHostToDevice) return DRIVER(cuMemcpyHtoDAsync(on_device(to), from, bytes, stream));
  if (kind == cudaMemcpyDeviceToHost) return DRIVER(cuMemcpyDtoHAsync(to, on_device(from), bytes, stream));
  return DRIVER(cuMemcpyDtoDAsync(on_device(to), on_device(from), bytes, stream));
}
cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy_and_wait(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return DRIVER(cuMemsetD8Async(on_device(to), value, bytes, stream));
}
cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

// What a program calls when its default stream is each thread's own.
cudaError_t cudaLaunchCooperativeKernel_ptsz(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                             size_t shared, cudaStream_t stream) {
  return cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared, stream ?: cudaStreamPerThread);
}
cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  cudaLaunchConfig_t own = *config;
  if (!own.stream) own.stream = cudaStreamPerThread;
  return cudaLaunchKernelExC(&own, kernel, arguments);
}
cudaError_t cudaMemcpyAsync_ptsz(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                 cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, kind, stream ?: cudaStreamPerThread);
}
cudaError_t cudaMemcpy_ptds(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy_and_wait(to, from, bytes, kind, cudaStreamPerThread);
}
cudaError_t cudaMemset_ptds(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, cudaStreamPerThread);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return DRIVER(cuGraphGetNodes(graph, nodes, count));
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return DRIVER(cuGraphInstantiateWithFlags(executable, graph, flags));
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return DRIVER(cuGraphLaunch(executable, stream));
}
// The driver keeps its graphs for good.
cudaError_t cudaGraphDestroy(cudaGraph_t) { return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaSuccess; }

// A graph cannot be built node by node, since its conditions would need kernels that compute.
cudaError_t cudaGraphCreate(cudaGraph_t*, unsigned) { return cudaErrorNotSupported; }
cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle*, cudaGraph_t, unsigned, unsigned) {
  return cudaErrorNotSupported;
}
cudaError_t cudaGraphAddNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, const cudaGraphEdgeData*,
                             size_t, cudaGraphNodeParams*) {
  return cudaErrorNotSupported;
}
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams*) {
  return cudaErrorNotSupported;
}

}  // extern "C"
