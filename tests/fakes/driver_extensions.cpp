// Functions handed out by name. Commands print their arguments, which shows that a wrapper passed them on.
#include <cstdio>
#include <map>
#include <utility>

#include "driver.hpp"

namespace fake {
namespace {

using Word = uintptr_t;
template <size_t>
using WordAt = Word;

// Real addresses change from run to run; made-up ones are small.
constexpr Word kLowestRealAddress = Word{1} << 32;

template <class Indices>
struct Echo;
template <size_t... kIndex>
struct Echo<std::index_sequence<kIndex...>> {
  static cl_int command(cl_command_queue queue, WordAt<kIndex>... words, cl_event* event) {
    (std::printf(words < kLowestRealAddress ? "%lu " : "address ", words), ...);
    std::puts("");
    return submit(queue, event);
  }
};

template <size_t kParameters>
void* echo() {
  return reinterpret_cast<void*>(Echo<std::make_index_sequence<kParameters - 2>>::command);
}

// Nothing is behind the address.
void* allocate(size_t size, cl_int* error) {
  static Word next = 0x100000;
  return created(reinterpret_cast<void*>(std::exchange(next, next + size)), error);
}

void* allocate_on_host(cl_context, const void*, size_t size, cl_uint, cl_int* error) {
  return allocate(size, error);
}
void* allocate_on_device(cl_context, cl_device_id, const void*, size_t size, cl_uint, cl_int* error) {
  return allocate(size, error);
}
void* allocate_svm(cl_context, cl_bitfield, size_t size, cl_uint) { return allocate(size, nullptr); }
void* allocate_typed(cl_context, const void*, cl_uint, size_t size, cl_int* error) {
  return allocate(size, error);
}
cl_int free_memory(cl_context, void*) { return CL_SUCCESS; }

cl_mem plain_buffer(cl_context context, size_t size, cl_int* error) {
  return (*reinterpret_cast<cl_icd_dispatch**>(context))->clCreateBuffer(context, 0, size, nullptr, error);
}
cl_mem vendors_buffer(cl_context context, Word, Word, size_t size, void*, cl_int* error) {
  return plain_buffer(context, size, error);
}
cl_mem import_memory(cl_context context, cl_mem_flags, const void*, void*, size_t size, cl_int* error) {
  return plain_buffer(context, size != SIZE_MAX ? size : 50'000, error);
}

struct CommandBuffer {
  cl_command_queue queue;
};
CommandBuffer* create_buffer(cl_uint, const cl_command_queue* queues, const void*, cl_int* error) {
  return created(new CommandBuffer{queues[0]}, error);
}
cl_int add_kernel(CommandBuffer*, cl_command_queue, const void*, cl_kernel, cl_uint, const size_t*,
                  const size_t* global, const size_t*, cl_uint, const void*, void*, void* last) {
  std::printf("recorded %zu %lu\n", global[0], reinterpret_cast<Word>(last));
  return CL_SUCCESS;
}
cl_int run_buffer(cl_uint count, cl_command_queue* queues, CommandBuffer* buffer, cl_uint, const cl_event*,
                  cl_event* event) {
  return submit(count != 0 ? queues[0] : buffer->queue, event);
}

template <class Function>
void* address(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void* find_extension(const char* name) {
  static const std::map<std::string_view, void*> functions{
      {"clCreateCommandQueueWithPropertiesKHR", address(create_queue_with_properties)},
      {"clCreateCommandBufferKHR", address(create_buffer)},
      {"clCommandNDRangeKernelKHR", address(add_kernel)},
      {"clEnqueueCommandBufferKHR", address(run_buffer)},
      {"clHostMemAllocINTEL", address(allocate_on_host)},
      {"clDeviceMemAllocINTEL", address(allocate_on_device)},
      {"clSharedMemAllocINTEL", address(allocate_on_device)},
      {"clMemFreeINTEL", address(free_memory)},
      {"clCreateBufferWithPropertiesINTEL", address(vendors_buffer)},
      {"clCreateBufferNV", address(vendors_buffer)},
      {"clImportMemoryARM", address(import_memory)},
      {"clSVMAllocARM", address(allocate_svm)},
      {"clEnqueueMemcpyINTEL", echo<8>()},
      {"clEnqueueMemFillINTEL", echo<8>()},
      {"clEnqueueMemsetINTEL", echo<7>()},
      {"clEnqueueMigrateMemINTEL", echo<7>()},
      {"clEnqueueMemAdviseINTEL", echo<7>()},
      {"clEnqueueReadHostPipeINTEL", echo<9>()},
      {"clEnqueueWriteHostPipeINTEL", echo<9>()},
      {"clEnqueueSVMFreeARM", echo<8>()},
      {"clEnqueueSVMMemcpyARM", echo<8>()},
      {"clEnqueueSVMMemFillARM", echo<8>()},
      {"clEnqueueSVMMapARM", echo<8>()},
      {"clEnqueueSVMUnmapARM", echo<5>()},
      {"clEnqueueMigrateMemObjectEXT", echo<7>()},
      {"clEnqueueGenerateMipmapIMG", echo<9>()},
      {"clEnqueueWaitSemaphoresKHR", echo<7>()},
      {"clEnqueueSignalSemaphoresKHR", echo<7>()},
      {"clEnqueueAcquireExternalMemObjectsKHR", echo<6>()},
      {"clEnqueueReleaseExternalMemObjectsKHR", echo<6>()},
      {"clEnqueueAcquireVA_APIMediaSurfacesINTEL", echo<6>()},
      {"clEnqueueReleaseVA_APIMediaSurfacesINTEL", echo<6>()},
      {"clEnqueueAcquireGrallocObjectsIMG", echo<6>()},
      {"clEnqueueReleaseGrallocObjectsIMG", echo<6>()},
      {"clEnqueueReadGlobalVariableINTEL", echo<10>()},
      {"clEnqueueWriteGlobalVariableINTEL", echo<10>()},
      {"clEnqueueCopyBufferP2PAMD", echo<9>()},
      {"clSVMAllocWithPropertiesKHR", address(allocate_typed)},
      {"clEnqueueSVMMemcpyRectPOCL", echo<14>()},
      {"clEnqueueSVMMemFillRectPOCL", echo<12>()},
      {"clEnqueueNDCountKernelINTEL", echo<9>()},
      {"clEnqueueNoveltyFAKE", echo<3>()},
  };
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : nullptr;
}

}  // namespace fake
