// Launches on behalf of a Python host. When preloaded, it can also launch at each allocation of a tensor.
// That puts a launch beneath PyTorch's real operators, about as deep as a GPU's, with no need to build
// against PyTorch.
#include <dlfcn.h>

#include <chrono>
#include <utility>

#include "../program.hpp"

namespace {

constinit thread_local long launches_per_allocation = 0;
constinit long spent = 0;

bool is_in_torch(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && std::strstr(info.dli_fname, "libc10.so") != nullptr;
}

}  // namespace

extern "C" {

void launch_batch(long count) {
  static const Device device;
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) {
    CL(clEnqueueNDRangeKernel(device.queue, device.first, 1, nullptr, &kOne, &kOne, 0, nullptr, nullptr));
  }
  device.finish();
  spent += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

long take_nanoseconds() { return std::exchange(spent, 0); }

void launch_at_allocations(long count) { launches_per_allocation = count; }

int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  static const auto next =
      reinterpret_cast<int (*)(void**, size_t, size_t)>(dlsym(RTLD_NEXT, "posix_memalign"));
  const long count = std::exchange(launches_per_allocation, 0);
  if (count != 0 && is_in_torch(__builtin_return_address(0))) launch_batch(count);
  launches_per_allocation = count;
  return next(memory, alignment, size);
}
}
