#pragma once

#include "core/session.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// Describes the device in the log, the first time, and returns its id there.
uint32_t device_in_log(const Driver& cl, cl_device_id device, Session& session);

}  // namespace clprof::shim::opencl
