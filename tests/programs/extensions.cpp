// Functions that the driver hands out by name.
#include <array>

#include "program.hpp"

namespace {

void unified_memory() {
  const Device device;
  const auto enqueue = [&](const char* name, auto... args) {
    CL(call(device, name, device.queue, args..., NO_EVENTS));
  };
  auto* const host = call<char*>(device, "clHostMemAllocINTEL", device.context, 0, 4096, 0, nullptr);
  auto* const own =
      call<char*>(device, "clDeviceMemAllocINTEL", device.context, device.id, 0, 4096, 0, nullptr);
  auto* const shared =
      call<char*>(device, "clSharedMemAllocINTEL", device.context, device.id, 0, 4096, 0, nullptr);
  enqueue("clEnqueueMemcpyINTEL", CL_TRUE, own + 8, host, 101);
  enqueue("clEnqueueMemcpyINTEL", CL_FALSE, host, own, 102);
  enqueue("clEnqueueMemcpyINTEL", CL_FALSE, shared, own, 103);
  enqueue("clEnqueueMemFillINTEL", own, host, 4, 104);
  enqueue("clEnqueueMemsetINTEL", own, 9, 105);
  enqueue("clEnqueueMigrateMemINTEL", shared, 106, 1);
  enqueue("clEnqueueMemAdviseINTEL", shared, 107, 1);
  CL(call(device, "clMemFreeINTEL", device.context, own));
  enqueue("clEnqueueMemcpyINTEL", CL_FALSE, host, own, 108);  // the address is now the host's
  device.finish();
}

void other_vendors() {
  const Device device;
  const auto enqueue = [&](const char* name, auto... args) {
    CL(call(device, name, device.queue, args..., NO_EVENTS));
  };
  void* svm = call<void*>(device, "clSVMAllocARM", device.context, 0, 4096, 0);
  cl_mem buffer = device.buffer(640);
  char host = 0;
  enqueue("clEnqueueSVMMemcpyARM", CL_TRUE, svm, &host, 1);
  enqueue("clEnqueueSVMMemFillARM", svm, &host, 1, 102);
  enqueue("clEnqueueSVMMapARM", CL_TRUE, CL_MAP_READ, svm, 103);
  enqueue("clEnqueueSVMUnmapARM", svm);
  enqueue("clEnqueueSVMFreeARM", 1, &svm, nullptr, nullptr);
  enqueue("clEnqueueReadHostPipeINTEL", device.program, "pipe", CL_TRUE, &host, 104);
  enqueue("clEnqueueWriteHostPipeINTEL", device.program, "pipe", CL_FALSE, &host, 105);
  enqueue("clEnqueueMigrateMemObjectEXT", 1, &buffer, 0);
  enqueue("clEnqueueGenerateMipmapIMG", buffer, buffer, 3, 4, 5);
  const std::array<size_t, 3> region{2, 3, 4};
  enqueue("clEnqueueReadGlobalVariableINTEL", device.program, "name", CL_TRUE, 106, 1, &host);
  enqueue("clEnqueueWriteGlobalVariableINTEL", device.program, "name", CL_FALSE, 107, 1, &host);
  enqueue("clEnqueueCopyBufferP2PAMD", buffer, buffer, 1, 2, 108);
  void* typed = call<void*>(device, "clSVMAllocWithPropertiesKHR", device.context, 0, 0, 4096, nullptr);
  enqueue("clEnqueueSVMMemcpyRectPOCL", CL_TRUE, &host, typed, 1, 2, region.data(), 3, 4, 5, 6);
  enqueue("clEnqueueSVMMemFillRectPOCL", typed, 1, region.data(), 2, 3, &host, 1, 24);
  enqueue("clEnqueueNDCountKernelINTEL", device.first, 3, 0, region.data(), region.data());
  for (const char* name : {"clEnqueueWaitSemaphoresKHR", "clEnqueueSignalSemaphoresKHR"})
    enqueue(name, 1, 2, 3);
  for (const char* name :
       {"clEnqueueAcquireExternalMemObjectsKHR", "clEnqueueReleaseExternalMemObjectsKHR",
        "clEnqueueAcquireVA_APIMediaSurfacesINTEL", "clEnqueueReleaseVA_APIMediaSurfacesINTEL",
        "clEnqueueAcquireGrallocObjectsIMG", "clEnqueueReleaseGrallocObjectsIMG"}) {
    enqueue(name, 1, &buffer);
  }
  device.finish();
}

void vendors_buffers() {
  const Device device;
  const auto create = [&](const char* name, auto... args) {
    return call<cl_mem>(device, name, device.context, args..., nullptr);
  };
  char host = 0;
  CL(clReleaseMemObject(create("clCreateBufferNV", 0, 0, 1'000'000, nullptr)));
  create("clCreateBufferNV", 0, 0, 200'000, nullptr);
  create("clCreateBufferWithPropertiesINTEL", nullptr, 0, 30'000, nullptr);
  create("clCreateBufferNV", 0, 1, 4'000, nullptr);  // on the host
  create("clImportMemoryARM", 0, nullptr, &host, 600);
  create("clImportMemoryARM", 0, nullptr, &host, SIZE_MAX);
}

void wait_list() {
  const Device device;
  cl_event event = nullptr;
  CL(call(device, "clEnqueueMemsetINTEL", device.queue, 1, 2, 3, 0, nullptr, &event));
  device.finish();
  cl_command_queue other = device.new_queue();
  CL(call(device, "clEnqueueMemsetINTEL", other, 1, 2, 3, 1, &event, nullptr));
  CL(clFinish(other));
}

void unknown_command() {
  const Device device;
  for (int i = 0; i < 3; ++i) CL(call(device, "clEnqueueNoveltyFAKE", device.queue, 42, nullptr));
  show("absent", !clGetExtensionFunctionAddressForPlatform(device.platform, "clEnqueueAbsentFAKE"));
  device.launch();
  device.finish();
}

void queue_by_extension() {
  Device device;
  device.queue = call<cl_command_queue>(device, "clCreateCommandQueueWithPropertiesKHR", device.context,
                                        device.id, nullptr, nullptr);
  show("properties", info<cl_bitfield>(clGetCommandQueueInfo, device.queue, CL_QUEUE_PROPERTIES));
  device.launch();
  device.finish();
}

void* two_kernel_buffer(const Device& device) {
  void* const buffer = call<void*>(device, "clCreateCommandBufferKHR", 1, &device.queue, nullptr, nullptr);
  for (cl_kernel kernel : {device.first, device.kernel("second")}) {
    CL(call(device, "clCommandNDRangeKernelKHR", buffer, nullptr, nullptr, kernel, 1, nullptr, &kOne, &kOne,
            0, nullptr, nullptr, nullptr));
  }
  if (clGetExtensionFunctionAddressForPlatform(device.platform, "clFinalizeCommandBufferKHR")) {
    CL(call(device, "clFinalizeCommandBufferKHR", buffer));
  }
  return buffer;
}

void command_buffer() {
  const Device device;
  CL(call(device, "clEnqueueCommandBufferKHR", 0, nullptr, two_kernel_buffer(device), NO_EVENTS));
  device.finish();
  CL(call(device, "clEnqueueCommandBufferKHR", 1, &device.queue, two_kernel_buffer(device), NO_EVENTS));
  device.finish();
}

void command_buffer_on_unlike_queue() {
  const Device device;
  cl_command_queue profiled = device.new_queue(CL_QUEUE_PROFILING_ENABLE);
  show("status",
       call(device, "clEnqueueCommandBufferKHR", 1, &profiled, two_kernel_buffer(device), NO_EVENTS));
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(unified_memory), SCENARIO(other_vendors), SCENARIO(vendors_buffers),
                             SCENARIO(wait_list), SCENARIO(unknown_command), SCENARIO(queue_by_extension),
                             SCENARIO(command_buffer), SCENARIO(command_buffer_on_unlike_queue)});
}
