// Launches from places that a profiler could get wrong. It is built with and without optimization.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>

#include "tagged.hpp"

#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

namespace solver {

[[gnu::always_inline]] inline void inlined_step(const Device& device) { LAUNCH_TAGGED(device); }

[[gnu::noinline]] void separate_step(const Device& device) {
  LAUNCH_TAGGED(device);
  inlined_step(device);
}

}  // namespace solver

namespace {

void functions() {
  const Device device;
  LAUNCH_TAGGED(device);
  solver::separate_step(device);
  device.finish();
}

void bindings() {
  const Device device;
  const cl::CommandQueue queue(device.queue, true);
  const cl::Kernel kernel(device.first, true);
  CL(queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(__LINE__), cl::NDRange(1)));
  CL(queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(__LINE__), cl::NDRange(1)));
  device.finish();
}

// Each argument is a library to load, launch from and unload. The next one is likely to get its addresses.
void libraries() {
  const Device device;
  for (char** path = arguments; *path; ++path) {
    void* const library = Device::made(dlopen(*path, RTLD_NOW));
    reinterpret_cast<void (*)(const Device&)>(Device::made(dlsym(library, "library_step")))(device);
    device.finish();
    REQUIRE(dlclose(library) == 0);
  }
}

[[gnu::noinline]] void launch_for(const Device& device, size_t line) {
  const size_t group = 1;
  CL(clEnqueueNDRangeKernel(device.queue, device.first, 1, nullptr, &line, &group, 0, nullptr, nullptr));
}

[[gnu::noinline]] void launch_with_room(const Device& device, size_t bytes, bool is_first) {
  volatile char* const room = static_cast<char*>(alloca(bytes));
  if (is_first) launch_for(device, __LINE__);
  room[0] = 0;
  if (!is_first) launch_for(device, __LINE__);
  room[0] = 1;
}

void moving_frames() {
  const Device device;
  for (size_t pass = 0; pass < 1000; ++pass) launch_with_room(device, 16 + pass % 100 * 16, pass % 3 == 0);
  device.finish();
}

// The library moves such a thread's calls to a stack of its own.
void small_stack() {
  Device device;
  const auto run = [](void* state) -> void* {
    for (size_t pass = 0; pass < 100; ++pass)
      launch_with_room(*static_cast<Device*>(state), 16, pass % 3 == 0);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 48 << 10);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &device) == 0 && pthread_join(thread, nullptr) == 0);
  device.finish();
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(functions), SCENARIO(bindings), SCENARIO(libraries),
                             SCENARIO(moving_frames), SCENARIO(small_stack)});
}
