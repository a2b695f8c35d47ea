// The driver's way in, and the driver functions that we replace. With CUPTI at work those only forward.
#include <cupti_driver_cbid.h>
#include <unwind.h>

#include <cstring>

#include "core/basics/spare_stack.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/linking/libraries.hpp"
#include "cuda/event_timing.hpp"
#include "cuda/recorder.hpp"

namespace clprof::shim::cuda {
namespace {

bool is_in_library(const void* address, const char* part_of_name) {
  const char* const path = library_of(address);
  const char* const slash = path ? std::strrchr(path, '/') : nullptr;
  return path && strcasestr(slash ? slash : path, part_of_name);
}

bool is_called_by_opencl() {
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* out) {
        const auto* const address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        if (!is_in_library(address, "opencl.so") && !is_in_library(address, "libopencl"))
          return _URC_NO_REASON;
        *static_cast<bool*>(out) = true;
        return _URC_END_OF_STACK;
      },
      &found);
  return found;
}

using Launch = decltype(Driver::cuLaunchKernel);

CUresult launch_kernel(const Launch& real, const char* call, uint32_t call_number, CUstream null_stream,
                       CUfunction function, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                       unsigned shared, CUstream stream, void** arguments, void** extra) {
  const auto launch = [&] {
    return real(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream, arguments,
                extra);
  };
  if (mode() == Mode::waiting && real.address()) attach(false);  // this driver has no injection
  report_foreign_injection();
  if (mode() != Mode::events) return launch();
  Site site{.call = call,
            .api = log::Api::cuda,
            .kind = Kind::kernel,
            .shape = {.block = block, .dynamic_shared = shared},
            .call_number = call_number};
  for (size_t axis = 0; axis < 3; ++axis) site.shape.global[axis] = uint64_t{grid[axis]} * block[axis];
  return launch_between_events(site, function, stream ? stream : null_stream, std::ref(launch));
}

}  // namespace
}  // namespace clprof::shim::cuda

using namespace clprof::shim;
using namespace clprof::shim::cuda;

#pragma GCC visibility push(default)
extern "C" {

// NVIDIA's OpenCL driver calls this too, and CUPTI has nothing to say about it.
int InitializeInjection() {
  ensure_loaded();
  with_room([caller = __builtin_return_address(0)] {
    const bool by_opencl = is_called_by_opencl();
    if (!by_opencl || is_in_library(caller, "libcuda.so")) attach(by_opencl);
  });
  return 1;
}

#define CLPROF_LAUNCH(name, null_stream)                                                                    \
  CUresult name(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,   \
                unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** arguments,     \
                void** extra) {                                                                             \
    return with_room([&] {                                                                                  \
      return launch_kernel(driver().name, "cuLaunchKernel", CUPTI_DRIVER_TRACE_CBID_##name, null_stream,    \
                           function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, \
                           arguments, extra);                                                               \
    });                                                                                                     \
  }
CLPROF_LAUNCH(cuLaunchKernel, nullptr)
CLPROF_LAUNCH(cuLaunchKernel_ptsz, CU_STREAM_PER_THREAD)

CUresult cuCtxDestroy_v2(CUcontext context) {
  return end_context_safely([=] { return driver().cuCtxDestroy_v2(context); }, context);
}
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return end_context_safely([=] { return driver().cuDevicePrimaryCtxRelease_v2(device); });
}
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return end_context_safely([=] { return driver().cuDevicePrimaryCtxReset_v2(device); });
}
}
#pragma GCC visibility pop
