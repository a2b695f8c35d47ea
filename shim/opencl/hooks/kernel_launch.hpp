// clEnqueueNDRangeKernel, the call whose cost matters most. It is here so that its export can inline it.
#pragma once

#include "opencl/enqueue.hpp"
#include "opencl/objects/kernels.hpp"

namespace clprof::shim::opencl {

// Describes a launch for `enqueue`.
struct KernelLaunch {
  const Driver& cl;
  cl_command_queue queue;
  cl_kernel handle;
  cl_uint dimensions;
  const size_t* global;
  const size_t* local;

  Site operator()() const { return kernel_site(cl, queue, handle, dimensions, global, local); }

  // Whether it would be described as `site`, an earlier launch by the same function, was.
  bool repeats(const Site& site) const {
    const Kernel* const kernel = kernels.find(handle);
    return kernel && site.name == kernel->name && site.static_shared == kernel->static_local &&
           has_sizes(site.shape.global, global) && has_sizes(site.shape.block, local) &&
           site.shape.dynamic_shared == 0 && !kernel->is_described_each_time.load(std::memory_order_relaxed);
  }

 private:
  bool has_sizes(const auto& known, const size_t* sizes) const {
    if (!sizes) return (known[0] | known[1] | known[2]) == 0;
    if (dimensions == 1) return known[0] == sizes[0] && known[1] == 1 && known[2] == 1;
    return dimensions != 0 && known[0] == sizes[0] && known[1] == sizes[1] &&
           known[2] == (dimensions == 2 ? 1 : sizes[2]);
  }
};

// The hooks, for an entry point that is to inline what it can.
namespace inline_hook {

using namespace hook;

[[gnu::always_inline]] inline cl_int clEnqueueNDRangeKernel(const Driver& cl, cl_command_queue queue,
                                                            cl_kernel kernel, cl_uint dimensions,
                                                            const size_t* offset, const size_t* global,
                                                            const size_t* local, cl_uint waits,
                                                            const cl_event* wait_list, cl_event* event) {
  return enqueue(cl, {"clEnqueueNDRangeKernel", queue, waits, wait_list, event},
                 KernelLaunch{cl, queue, kernel, dimensions, global, local}, [&](cl_event* out) {
                   return cl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                                    wait_list, out);
                 });
}

}  // namespace inline_hook
}  // namespace clprof::shim::opencl
