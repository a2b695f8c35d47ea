// Launches from places that a profiler could get wrong. It is built with and without optimization.
#include <dlfcn.h>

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

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(functions), SCENARIO(bindings), SCENARIO(libraries)});
}
