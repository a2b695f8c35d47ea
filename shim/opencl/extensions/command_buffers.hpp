// cl_khr_command_buffer. A buffer has one event, so it is one command, named after its kernels.
#pragma once

#include "opencl/extensions/extension.hpp"

namespace clprof::shim::opencl {

Word create_command_buffer(const ExtensionCall& call);
Word add_kernel_to_command_buffer(const ExtensionCall& call);
Word enqueue_command_buffer(const ExtensionCall& call);

}  // namespace clprof::shim::opencl
