// What a driver says when it is asked for a time on a queue with no profiling. The specification has it
// refuse, but rusticl and Oclgrind answer. So it is tried, on a queue of our own.
#pragma once

#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {

struct UnprofiledAnswer {
  cl_int status = CL_PROFILING_INFO_NOT_AVAILABLE;
  bool is_zero = false;
};

UnprofiledAnswer unprofiled_answer(const Driver& cl, const Queue& like, cl_profiling_info what,
                                   bool lacks_room);

}  // namespace clprof::shim::opencl
