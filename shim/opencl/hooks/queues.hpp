#pragma once

#include <functional>

#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// Creates a queue with profiling on, through clCreateCommandQueueWithProperties or its extension form.
cl_command_queue create_queue(
    const Driver& cl, const cl_queue_properties* asked, cl_int* error,
    const std::function<cl_command_queue(const cl_queue_properties*, cl_int*)>& create);

}  // namespace clprof::shim::opencl
