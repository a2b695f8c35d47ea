#pragma once

#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// Interned. The kernel must be valid.
const char* kernel_name(const Driver& cl, cl_kernel kernel);
void reset_kernels_after_fork();

}  // namespace clprof::shim::opencl
