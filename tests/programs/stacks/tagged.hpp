// A launch whose global size is the line that it is on, so that its row says what its source must be.
#pragma once

#include "../program.hpp"

#define LAUNCH_TAGGED(device)                                                                       \
  do {                                                                                              \
    const size_t line = __LINE__;                                                                   \
    CL(clEnqueueNDRangeKernel((device).queue, (device).first, 1, nullptr, &line, &kOne, 0, nullptr, \
                              nullptr));                                                            \
  } while (false)
