// Every command of core OpenCL, each with a size of its own.
#include <array>

#include "program.hpp"

namespace {

using Sizes = std::array<size_t, 3>;
constexpr Sizes kOrigin{};
std::array<char, 8192> host;

void kernels() {
  const Device device;
  const auto launch = [&](cl_kernel kernel, cl_uint dimensions, Sizes global, Sizes local) {
    CL(clEnqueueNDRangeKernel(device.queue, kernel, dimensions, nullptr, global.data(),
                              local[0] != 0 ? local.data() : nullptr, NO_EVENTS));
  };
  launch(device.first, 1, {64, 7, 7}, {});
  launch(device.first, 2, {8, 6, 7}, {1, 1, 7});
  launch(device.first, 3, {8, 6, 4}, {4, 3, 2});
  CL(clEnqueueTask(device.queue, device.kernel("second"), NO_EVENTS));
  CL(clEnqueueNativeKernel(
      device.queue, [](void*) {}, nullptr, 0, 0, nullptr, nullptr, NO_EVENTS));
  device.finish();
}

// From one line, a launch comes again and again, and then one that differs in one thing. Each is printed.
void near_repeats() {
  const Device device;
  struct Launch {
    size_t kernel = 0;
    size_t queue = 0;
    cl_uint dimensions = 3;
    Sizes global{4, 4, 4};
    Sizes local{1, 1, 1};
    size_t shared = 0;
    cl_uint waits = 0;
  };
  const std::array names{"first", "second", "with_local"};
  const std::array kernels{device.first, device.kernel(names[1]), device.kernel(names[2])};
  const std::array queues{device.queue, device.new_queue()};
  cl_event done = device.user_event();
  CL(clSetUserEventStatus(done, CL_COMPLETE));
  CL(clSetKernelArg(kernels[2], 0, sizeof(cl_mem), nullptr));
  const auto launch = [&](const Launch& each) {
    if (each.shared != 0) CL(clSetKernelArg(kernels[2], 1, each.shared, nullptr));
    CL(clEnqueueNDRangeKernel(queues[each.queue], kernels[each.kernel], each.dimensions, nullptr,
                              each.global.data(), each.local[0] != 0 ? each.local.data() : nullptr,
                              each.waits, each.waits != 0 ? &done : nullptr, nullptr));
    std::printf("%s,%zu", names[each.kernel], each.queue + 1);
    for (const Sizes& sizes : {each.global, each.local}) {
      for (size_t axis = 0; axis < 3; ++axis)
        std::printf(sizes[0] != 0 ? ",%zu" : ",", axis < each.dimensions ? sizes[axis] : 1);
    }
    std::printf(",%zu\n", each.shared);
  };
  const auto swerve = [&](const Launch& usual, const Launch& other) {
    for (int i = 0; i < 4; ++i) launch(usual);
    launch(other);
  };
  for (const Launch& other : std::initializer_list<Launch>{{.kernel = 1},
                                                           {.queue = 1},
                                                           {.dimensions = 1},
                                                           {.dimensions = 2},
                                                           {.global = {8, 4, 4}},
                                                           {.global = {4, 8, 4}},
                                                           {.global = {4, 4, 8}},
                                                           {.local = {2, 1, 1}},
                                                           {.local = {1, 2, 1}},
                                                           {.local = {1, 1, 2}},
                                                           {.local = {}},
                                                           {.waits = 1}}) {
    swerve({}, other);
  }
  swerve({.kernel = 2, .shared = 256}, {.kernel = 2, .shared = 512});
  for (cl_command_queue queue : queues) CL(clFinish(queue));
}

void local_memory() {
  const Device device;
  cl_kernel kernel = device.kernel("with_local");
  cl_mem out = device.buffer(sizeof(int));
  const auto launch = [&](cl_kernel which) {
    constexpr size_t kGroup = 4;
    CL(clEnqueueNDRangeKernel(device.queue, which, 1, nullptr, &kGroup, &kGroup, NO_EVENTS));
  };
  CL(clSetKernelArg(kernel, 0, sizeof out, &out));
  for (const size_t bytes : {256, 1024}) {
    CL(clSetKernelArg(kernel, 1, bytes, nullptr));
    launch(kernel);
  }
  launch(Device::made(clCloneKernel(kernel, nullptr)));
  CL(clSetKernelArg(kernel, 0, sizeof out, nullptr));  // a null buffer, not local memory
  launch(kernel);
  int result = 0;
  CL(clEnqueueReadBuffer(device.queue, out, CL_TRUE, 0, sizeof result, &result, NO_EVENTS));
  show("result", result);
}

// Prints the name of each kernel launched.
void reused_handles() {
  const Device device;
  const auto launch_and_release = [&](cl_kernel kernel) {
    const auto name = info<std::array<char, 32>>(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    if (std::strcmp(name.data(), "with_local") != 0) {
      Device::launch_on(device.queue, kernel);
      device.finish();
      std::puts(name.data());
    }
    CL(clReleaseKernel(kernel));
  };
  for (int round = 0; round < 20; ++round) {
    launch_and_release(device.kernel("second"));
    launch_and_release(Device::made(clCloneKernel(device.first, nullptr)));
    std::array<cl_kernel, 3> all{};
    CL(clCreateKernelsInProgram(device.program, all.size(), all.data(), nullptr));
    for (cl_kernel kernel : all) launch_and_release(kernel);
  }
}

void buffers() {
  const Device device;
  cl_command_queue queue = device.queue;
  const std::array both{device.buffer(4096), device.buffer(2048)};
  const auto [a, b] = both;
  const size_t* const at = kOrigin.data();
  const int pattern = 7;
  CL(clEnqueueWriteBuffer(queue, a, CL_TRUE, 8, 100, host.data(), NO_EVENTS));
  CL(clEnqueueWriteBuffer(queue, a, CL_FALSE, 8, 101, host.data(), NO_EVENTS));
  CL(clEnqueueReadBuffer(queue, a, CL_TRUE, 8, 102, host.data(), NO_EVENTS));
  CL(clEnqueueReadBuffer(queue, a, CL_FALSE, 8, 103, host.data(), NO_EVENTS));
  CL(clEnqueueCopyBuffer(queue, a, b, 8, 16, 104, NO_EVENTS));
  CL(clEnqueueWriteBufferRect(queue, a, CL_TRUE, at, at, Sizes{2, 3, 4}.data(), 0, 0, 0, 0, host.data(),
                              NO_EVENTS));
  CL(clEnqueueReadBufferRect(queue, a, CL_TRUE, at, at, Sizes{3, 4, 5}.data(), 0, 0, 0, 0, host.data(),
                             NO_EVENTS));
  CL(clEnqueueCopyBufferRect(queue, a, b, at, at, Sizes{4, 5, 6}.data(), 0, 0, 0, 0, NO_EVENTS));
  CL(clEnqueueFillBuffer(queue, a, &pattern, sizeof pattern, 8, 400, NO_EVENTS));
  void* const mapped = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 8, 300, NO_EVENTS, nullptr);
  show("mapped value", *Device::made(static_cast<int*>(mapped)));
  CL(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
  CL(clEnqueueMigrateMemObjects(queue, both.size(), both.data(), 0, NO_EVENTS));
  device.finish();
}

// Four bytes a pixel.
void images() {
  const Device device;
  cl_command_queue queue = device.queue;
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
  cl_mem a = Device::made(clCreateImage(device.context, 0, &format, &shape, nullptr, nullptr));
  cl_mem b = Device::made(clCreateImage2D(device.context, 0, &format, 16, 16, 0, nullptr, nullptr));
  cl_mem buffer = device.buffer(4096);
  const size_t* const at = kOrigin.data();
  const std::array<cl_uint, 4> colour{1, 2, 3, 4};
  CL(clEnqueueWriteImage(queue, a, CL_TRUE, at, Sizes{10, 1, 1}.data(), 0, 0, host.data(), NO_EVENTS));
  CL(clEnqueueReadImage(queue, a, CL_FALSE, at, Sizes{10, 2, 1}.data(), 0, 0, host.data(), NO_EVENTS));
  CL(clEnqueueCopyImage(queue, a, b, at, at, Sizes{10, 3, 1}.data(), NO_EVENTS));
  CL(clEnqueueCopyImageToBuffer(queue, a, buffer, at, Sizes{10, 4, 1}.data(), 0, NO_EVENTS));
  CL(clEnqueueCopyBufferToImage(queue, buffer, b, 0, at, Sizes{10, 5, 1}.data(), NO_EVENTS));
  CL(clEnqueueFillImage(queue, a, colour.data(), at, Sizes{10, 6, 1}.data(), NO_EVENTS));
  size_t pitch = 0;
  void* const mapped = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_READ, at, Sizes{10, 7, 1}.data(), &pitch,
                                         nullptr, NO_EVENTS, nullptr);
  CL(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
  device.finish();
}

void shared_memory() {
  const Device device;
  cl_command_queue queue = device.queue;
  auto* const a = static_cast<char*>(Device::made(clSVMAlloc(device.context, CL_MEM_READ_WRITE, 4096, 0)));
  void* b = Device::made(clSVMAlloc(device.context, CL_MEM_READ_WRITE, 2048, 0));
  const int pattern = 7;
  CL(clEnqueueSVMMemcpy(queue, CL_TRUE, a + 64, host.data(), 100, NO_EVENTS));
  CL(clEnqueueSVMMemcpy(queue, CL_FALSE, host.data(), a, 101, NO_EVENTS));
  CL(clEnqueueSVMMemcpy(queue, CL_FALSE, b, a, 102, NO_EVENTS));
  CL(clEnqueueSVMMemcpy(queue, CL_TRUE, &host[4096], host.data(), 103, NO_EVENTS));
  CL(clEnqueueSVMMemFill(queue, a, &pattern, sizeof pattern, 400, NO_EVENTS));
  CL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, a, 300, NO_EVENTS));
  CL(clEnqueueSVMUnmap(queue, a, NO_EVENTS));
  std::array<const void*, 2> both{a, b};
  CL(clEnqueueSVMMigrateMem(queue, both.size(), both.data(), Sizes{500, 0}.data(), 0, NO_EVENTS));
  CL(clEnqueueSVMFree(queue, 1, &b, nullptr, nullptr, NO_EVENTS));
  device.finish();
  clSVMFree(device.context, a);
}

void markers() {
  const Device device;
  cl_event event = nullptr;
  CL(clEnqueueMarker(device.queue, &event));
  CL(clEnqueueMarkerWithWaitList(device.queue, 1, &event, nullptr));
  CL(clEnqueueBarrierWithWaitList(device.queue, NO_EVENTS));
  CL(clEnqueueBarrier(device.queue));
  CL(clWaitForEvents(1, &event));
  device.finish();
}

// Each way of passing a wait list, without one and then with one.
void wait_lists() {
  const Device device;
  cl_command_queue queue = device.queue;
  cl_mem buffer = device.buffer(64);
  cl_event done = nullptr;
  cl_command_queue other = device.new_queue();
  Device::launch_on(other, device.kernel("second"), &done);
  CL(clFinish(other));
  for (const cl_uint count : {0, 1}) {
    const cl_event* const list = count != 0 ? &done : nullptr;
    CL(clEnqueueNDRangeKernel(queue, device.first, 1, nullptr, &kOne, &kOne, count, list, nullptr));
    CL(clEnqueueTask(queue, device.first, count, list, nullptr));
    CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 64, host.data(), count, list, nullptr));
    void* const mapped =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, count, list, nullptr, nullptr);
    CL(clEnqueueUnmapMemObject(queue, buffer, mapped, count, list, nullptr));
    CL(clEnqueueBarrierWithWaitList(queue, count, list, nullptr));
  }
  device.finish();
}

// PoCL has none of these.
void interop() {
  const Device device;
  cl_mem shared = device.buffer(64);
  cl_event event = nullptr;
  CL(clEnqueueAcquireGLObjects(device.queue, 1, &shared, NO_EVENTS));
  CL(clEnqueueReleaseGLObjects(device.queue, 1, &shared, NO_EVENTS));
  CL(clEnqueueAcquireEGLObjectsKHR(device.queue, 1, &shared, NO_EVENTS));
  CL(clEnqueueReleaseEGLObjectsKHR(device.queue, 1, &shared, 0, nullptr, &event));
  CL(clEnqueueWaitForEvents(device.queue, 1, &event));
  device.finish();
}

// `second` waits for a user event, which then ends in an error.
void failed_command() {
  const Device device;
  device.launch();
  device.finish();
  cl_event gate = device.user_event(), event = nullptr;
  Device::launch_on(device.queue, device.kernel("second"), &event, gate);
  CL(clSetUserEventStatus(gate, -1));
  show("wait", clWaitForEvents(1, &event));
  show("failed", status_of(event) < 0);
}

// `second` comes first, and never runs.
void overtaken() {
  Device device;
  device.queue = device.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  Device::launch_on(device.queue, device.kernel("second"), nullptr, device.user_event());
  std::array<cl_event, 200> events{};
  for (cl_event& event : events) Device::launch_on(device.queue, device.first, &event);
  CL(clWaitForEvents(events.size(), events.data()));
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(
      argv, {SCENARIO(kernels), SCENARIO(near_repeats), SCENARIO(local_memory), SCENARIO(reused_handles),
             SCENARIO(buffers), SCENARIO(images), SCENARIO(shared_memory), SCENARIO(markers),
             SCENARIO(wait_lists), SCENARIO(interop), SCENARIO(failed_command), SCENARIO(overtaken)});
}
