#include "cuda/backend.hpp"

#include "cuda/activity.hpp"
#include "cuda/allocations.hpp"
#include "cuda/calls.hpp"
#include "cuda/devices.hpp"
#include "cuda/event_timing.hpp"
#include "cuda/graph_stacks.hpp"
#include "cuda/guest/cupti_exports.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/recorder.hpp"
#include "cuda/tensors.hpp"

namespace clprof::shim::cuda {
namespace {

void tick() {
  flush_now_and_then();
  collect_events();
}

void at_exit(uint64_t deadline) {
  finish_with_cupti(deadline);
  collect_events(deadline);
}

uint64_t catch_up(uint64_t deadline) {
  catch_up_with_cupti(deadline);
  collect_events(deadline);
  return commands_logged;
}

void in_forked_child() {
  detach_after_fork();
  forget_allocations_after_fork();
  forget_tensors_after_fork();
  forget_calls_after_fork();
  forget_devices_after_fork();
  forget_events_after_fork();
  forget_nodes_after_fork();
  guest::forget_activity_after_fork();
  guest::forget_settings_after_fork();
}

}  // namespace

constinit const Backend kBackend{.at_load = offer_injection,
                                 .tick = tick,
                                 .at_exit = at_exit,
                                 .catch_up = catch_up,
                                 .in_forked_child = in_forked_child,
                                 .before_window = enable_before_window,
                                 .claim_dlsym = claim_dlsym};

}  // namespace clprof::shim::cuda
