#include "opencl/backend.hpp"

#include "opencl/events/waits.hpp"
#include "opencl/objects/kernels.hpp"
#include "opencl/objects/memory.hpp"
#include "opencl/objects/queues.hpp"
#include "opencl/routes/routes.hpp"

namespace clprof::shim::opencl {
namespace {

void in_forked_child() {
  forget_events_after_fork();
  reset_queues_after_fork();
  reset_kernels_after_fork();
  reset_memory_after_fork();
}

}  // namespace

constinit const Backend kBackend{.at_load = announce_layer,
                                 .tick = collect_all_queues,
                                 .at_exit = collect_queues_at_exit,
                                 .catch_up = catch_up_with_queues,
                                 .may_touch_host = may_touch_host,
                                 .at_end = warn_if_bypassed,
                                 .in_forked_child = in_forked_child,
                                 .claim_dlsym = claim_dlsym};

}  // namespace clprof::shim::opencl
