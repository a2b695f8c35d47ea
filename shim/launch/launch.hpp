// The one seam around a launch, for OpenCL and CUDA alike. CLPROF_BREAK and CLPROF_SYNC act here.
#pragma once

#include "core/options.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"
#include "launch/breakpoint.hpp"

namespace clprof::shim::launch {

// If so, a command is described in full, and goes through `before`, before the driver has it. Otherwise
// neither end of the seam does anything.
inline bool is_watched(const ThreadLog& log) { return log.session().watches_launches(); }

inline bool is_synchronous(const ThreadLog& log) { return is_watched(log) && options().sync; }

// `enter()` logs the call and returns its id.
[[gnu::always_inline]] inline uint64_t before(const ThreadLog& log, const Site& site, auto&& enter) {
  if (is_watched(log)) check_breakpoint(site);
  const uint64_t id = enter();
  if (is_synchronous(log)) log.session().save_before_fault();
  return id;
}

// For a command that the driver has accepted. `finish()` waits for it, and logs its times.
[[gnu::always_inline]] inline void after(const ThreadLog& log, auto&& finish) {
  if (!is_synchronous(log)) return;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: waiting for CLPROF_SYNC");
  finish();
}

}  // namespace clprof::shim::launch
