// Prints what a program can see of its own OpenCL calls, which must not change under the shim.
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include "program.hpp"

namespace {

cl_int profiling_status(const Device& device, cl_command_queue queue) {
  cl_event event = nullptr;
  Device::launch_on(queue, device.first, &event);
  CL(clFinish(queue));
  cl_ulong time = 0;
  return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
}

// Shows the flags, the status of a profiling query, and the property list.
void queues() {
  const Device device;
  const auto describe = [&](const char* name, cl_command_queue queue) {
    std::array<cl_queue_properties, 8> list{};
    size_t size = 99;
    CL(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list.data(), &size));
    std::printf("%s: %lu %d [", name, info<cl_bitfield>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES),
                profiling_status(device, queue));
    for (size_t i = 0; i < size / sizeof list[0]; ++i) std::printf(i == 0 ? "%lu" : " %lu", list[i]);
    std::puts("]");
    CL(clReleaseCommandQueue(queue));
  };
  const auto with = [&](std::initializer_list<cl_queue_properties> list) {
    return Device::made(clCreateCommandQueueWithProperties(
        device.context, device.id, list.size() != 0 ? list.begin() : nullptr, nullptr));
  };
  describe("old", device.new_queue());
  describe("old, profiled", device.new_queue(CL_QUEUE_PROFILING_ENABLE));
  describe("null list", with({}));
  describe("empty list", with({0}));
  describe("no flags", with({CL_QUEUE_PROPERTIES, 0, 0}));
  describe("out of order", with({CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}));
  describe("profiled", with({CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}));
}

void switched_profiling() {
  const Device device;
  for (const cl_bool enable : {CL_TRUE, CL_FALSE, CL_FALSE, CL_TRUE}) {
    cl_command_queue_properties old = 99;
    CL(clSetCommandQueueProperty(device.queue, CL_QUEUE_PROFILING_ENABLE, enable, &old));
    std::printf("%lu %lu %d\n", old,
                info<cl_bitfield>(clGetCommandQueueInfo, device.queue, CL_QUEUE_PROPERTIES),
                profiling_status(device, device.queue));
  }
}

void on_device_queue() {
  const Device device;
  const std::array<cl_queue_properties, 3> list{
      CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(device.context, device.id, list.data(), nullptr);
  // Asked of the driver itself, past the loader and the shim.
  const cl_icd_dispatch* const driver = *reinterpret_cast<const cl_icd_dispatch**>(Device::made(queue));
  show("properties", info<cl_bitfield>(driver->clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES));
}

// PoCL's worker drops its own references a moment after a command ends.
cl_uint settled(auto&& count) {
  for (int tries = 0; tries < 2000 && count() > 1; ++tries) usleep(1000);
  return count();
}

void reference_counts() {
  const Device device;
  cl_event gate = device.user_event(), event = nullptr;
  const auto of_event = [&] { return info<cl_uint>(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT); };
  Device::launch_on(device.queue, device.first, &event, gate);
  show("waiting event", of_event());
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  device.launch(5);
  device.finish();
  show("finished event", settled(of_event));
  CL(clReleaseEvent(event));
  show("queue",
       settled([&] { return info<cl_uint>(clGetCommandQueueInfo, device.queue, CL_QUEUE_REFERENCE_COUNT); }));
}

struct Null {
  template <class T>
  operator T() const {  // whatever the parameter is
    return T{};
  }
};

// Calls `function` with `first`, and zero for all else. PoCL crashes on some of these, so a child tries.
template <class Result, class First, class... Rest>
void call_with_nulls(const char* name, Result (*function)(First, Rest...), auto first) {
  if (fork() == 0) {
    std::signal(SIGSEGV, _exit);
    std::signal(SIGABRT, _exit);
    const Result result = function(first, Rest{}...);
    if constexpr (std::is_pointer_v<Result>) {
      show(name, result != nullptr);
    } else {
      show(name, result);
    }
    _exit(0);
  }
  int status = 0;
  wait(&status);
  if (status != 0) std::printf("%s: crashed\n", name);
}

void bad_arguments() {
  const Device device;
#define TRY(function, valid)                            \
  call_with_nulls("null " #function, function, Null{}); \
  call_with_nulls(#function, function, valid)
#define ON_QUEUE(function) TRY(function, device.queue)
  ON_QUEUE(clEnqueueNDRangeKernel);
  ON_QUEUE(clEnqueueTask);
  ON_QUEUE(clEnqueueNativeKernel);
  ON_QUEUE(clEnqueueReadBuffer);
  ON_QUEUE(clEnqueueWriteBuffer);
  ON_QUEUE(clEnqueueCopyBuffer);
  ON_QUEUE(clEnqueueReadBufferRect);
  ON_QUEUE(clEnqueueWriteBufferRect);
  ON_QUEUE(clEnqueueCopyBufferRect);
  ON_QUEUE(clEnqueueReadImage);
  ON_QUEUE(clEnqueueWriteImage);
  ON_QUEUE(clEnqueueCopyImage);
  ON_QUEUE(clEnqueueCopyImageToBuffer);
  ON_QUEUE(clEnqueueCopyBufferToImage);
  ON_QUEUE(clEnqueueFillBuffer);
  ON_QUEUE(clEnqueueFillImage);
  ON_QUEUE(clEnqueueMapBuffer);
  ON_QUEUE(clEnqueueMapImage);
  ON_QUEUE(clEnqueueUnmapMemObject);
  ON_QUEUE(clEnqueueMigrateMemObjects);
  ON_QUEUE(clEnqueueSVMFree);
  ON_QUEUE(clEnqueueSVMMemcpy);
  ON_QUEUE(clEnqueueSVMMemFill);
  ON_QUEUE(clEnqueueSVMMap);
  ON_QUEUE(clEnqueueSVMUnmap);
  ON_QUEUE(clEnqueueSVMMigrateMem);
  ON_QUEUE(clEnqueueMarker);
  ON_QUEUE(clEnqueueMarkerWithWaitList);
  ON_QUEUE(clEnqueueBarrierWithWaitList);
  ON_QUEUE(clEnqueueBarrier);
  ON_QUEUE(clGetCommandQueueInfo);
  ON_QUEUE(clFinish);
  TRY(clWaitForEvents, 1);
  TRY(clCreateCommandQueue, device.context);
  TRY(clCreateCommandQueueWithProperties, device.context);
  TRY(clCreateBuffer, device.context);
  TRY(clCreateBufferWithProperties, device.context);
  TRY(clSVMAlloc, device.context);
  TRY(clLinkProgram, device.context);
  TRY(clBuildProgram, device.program);
  TRY(clCompileProgram, device.program);
  TRY(clCreateKernel, device.program);
  TRY(clCreateKernelsInProgram, device.program);
  TRY(clSetKernelArg, device.first);
  TRY(clCloneKernel, device.first);
  TRY(clGetEventInfo, device.user_event());
  TRY(clGetEventProfilingInfo, device.user_event());
  TRY(clGetExtensionFunctionAddressForPlatform, device.platform);
  ON_QUEUE(clEnqueueWaitForEvents);
  ON_QUEUE(clEnqueueAcquireGLObjects);
  ON_QUEUE(clEnqueueReleaseGLObjects);
  TRY(clCreateImage, device.context);
  TRY(clCreateImageWithProperties, device.context);
  TRY(clCreateImage2D, device.context);
  TRY(clCreateImage3D, device.context);
  ON_QUEUE(clSetCommandQueueProperty);
  ON_QUEUE(clReleaseCommandQueue);
  TRY(clGetExtensionFunctionAddress, "");
}

// Blocking calls are described before the driver has checked them.
void rejected_commands() {
  const Device device;
  cl_command_queue queue = device.queue;
  cl_mem buffer = device.buffer(64);
  const auto untouched = reinterpret_cast<cl_event>(0x1234);
  cl_event event = untouched;
  const std::array<size_t, 3> region{1, 1, 1};
  char byte = 0;
  cl_int error = 0;
  show("kernel", clEnqueueNDRangeKernel(queue, device.first, 9, nullptr, &kOne, nullptr, 0, nullptr, &event));
  show("read", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 64, 1, &byte, 0, nullptr, &event));
  show("rectangle", clEnqueueReadBufferRect(queue, buffer, CL_TRUE, nullptr, nullptr, nullptr, 0, 0, 0, 0,
                                            &byte, 0, nullptr, &event));
  show("buffer as image", clEnqueueReadImage(queue, buffer, CL_TRUE, region.data(), region.data(), 0, 0,
                                             &byte, 0, nullptr, &event));
  REQUIRE(!clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 65, 0, nullptr, &event, &error));
  show("map", error);
  show("marker", clEnqueueMarker(queue, nullptr));
  show("event untouched", event == untouched);
  REQUIRE(!clCreateCommandQueue(device.context, device.id, 1 << 20, &error));
  show("queue", error);
}

void error_number() {
  const Device device;
  cl_mem buffer = device.buffer(64);
  cl_kernel with_local = device.kernel("with_local");
  CL(clSetKernelArg(with_local, 1, 64, nullptr));
  cl_event event = nullptr;
  const auto check = [](const char* name, auto&& work) {
    errno = EXDEV;
    work();
    show(name, errno);
  };
  check("queue", [&] { device.new_queue(); });
  check("kernel", [&] { device.kernel("second"); });
  check("many launches", [&] { device.launch(20'000); });
  check("launch with event", [&] { Device::launch_on(device.queue, device.first, &event); });
  check("local memory", [&] { Device::launch_on(device.queue, with_local); });
  check("migration", [&] { CL(clEnqueueMigrateMemObjects(device.queue, 1, &buffer, 0, NO_EVENTS)); });
  check("wait", [&] { CL(clWaitForEvents(1, &event)); });
  check("finish", [&] { device.finish(); });
}

void run_inside_hook(const Device& device, void (*function)(void*)) {
  CL(clEnqueueNativeKernel(device.queue, function, nullptr, 0, 0, nullptr, nullptr, NO_EVENTS));
}

void exception() {
  const Device device;
  try {
    run_inside_hook(device, [](void*) { throw std::runtime_error("from the host"); });
  } catch (const std::runtime_error& error) {
    std::printf("caught: %s\n", error.what());
  }
  run_inside_hook(device, [](void*) {});
  device.finish();
}

// The thread is cancelled from the start, but OpenCL calls are no cancellation points until one makes it so.
void cancellation() {
  static Device device;
  const auto body = [](void*) -> void* {
    struct Witness {
      ~Witness() { show("unwound after launches", launches); }
      long launches = 0;
    } witness;
    pthread_cancel(pthread_self());
    for (; witness.launches < 20'000; ++witness.launches) device.launch();
    run_inside_hook(device, [](void*) { pthread_testcancel(); });
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  REQUIRE(pthread_create(&thread, nullptr, body, nullptr) == 0);
  REQUIRE(pthread_join(thread, &result) == 0);
  show("cancelled", result == PTHREAD_CANCELED);
  device.launch();
  device.finish();
}

void signals_and_descriptors() {
  const Device device;
  device.launch(20'000);
  show("next descriptor", open("/dev/null", O_RDONLY));
  sigset_t signals;
  pthread_sigmask(SIG_SETMASK, nullptr, &signals);
  for (int signal = 1; signal < SIGRTMIN - 2; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL || sigismember(&signals, signal)) show("not default", signal);
  }
  // Any other thread that took this signal would end the process.
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGUSR1);
  usleep(20'000);
  show("waited for", sigwaitinfo(&signals, nullptr));
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(queues), SCENARIO(switched_profiling), SCENARIO(on_device_queue),
                             SCENARIO(reference_counts), SCENARIO(bad_arguments), SCENARIO(rejected_commands),
                             SCENARIO(error_number), SCENARIO(exception), SCENARIO(cancellation),
                             SCENARIO(signals_and_descriptors)});
}
