#pragma once

#include "core/thread/thread_log.hpp"
#include "opencl/driver.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::opencl {

// With no id, it gets the thread's next.
[[gnu::always_inline]] inline HostCall begin_host_call(Site&& site, uint64_t id = 0) {
  ThreadLog* const log = ThreadLog::recording();
  if (log) site.stack = stacks::capture(*log, entry_caller, {.is_command = false});
  return {log, site, id};
}

}  // namespace clprof::shim::opencl
