#pragma once

#include "core/basics/handle_map.hpp"
#include "core/thread/site.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

struct Kernel {
  const char* name = "unknown kernel";
  uint32_t static_local = 0;
  std::atomic<bool> has_local_arguments = false;
  // It has those, or buffers that may not be on the device yet, so a launch is never taken to repeat the
  // last.
  std::atomic<bool> is_described_each_time = false;
};

extern constinit HandleMap<Kernel> kernels;

// Interned. The kernel must be valid.
const char* kernel_name(const Driver& cl, cl_kernel kernel);
Site kernel_site(const Driver& cl, cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                 const size_t* global, const size_t* local);
void reset_kernels_after_fork();

}  // namespace clprof::shim::opencl
