#include "cuda/backend.hpp"

#include "cuda/activity.hpp"
#include "cuda/event_timing.hpp"
#include "cuda/guest/cupti_exports.hpp"
#include "cuda/recorder.hpp"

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

}  // namespace

constinit const Backend kBackend{.at_load = offer_injection,
                                 .tick = tick,
                                 .at_exit = at_exit,
                                 .catch_up = catch_up,
                                 .in_forked_child = detach_after_fork,
                                 .before_window = enable_before_window,
                                 .claim_dlsym = claim_dlsym};

}  // namespace clprof::shim::cuda
