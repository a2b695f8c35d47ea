#include "cuda/hub.hpp"

#include <cstdlib>

#include "core/basics/clock.hpp"
#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/session.hpp"
#include "cuda/activity.hpp"
#include "cuda/calls/calls.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/recorder.hpp"

namespace clprof::shim::cuda::hub {
namespace {

// A buffer is held back until its last record has finished, so only small ones come in steadily.
constexpr size_t kBufferSize = 16 << 10;

struct State {
  std::atomic<const Cupti*> cupti = nullptr;
  std::atomic<CUpti_SubscriberHandle> subscriber = nullptr;
  std::atomic<bool> has_buffers = false;
  std::atomic<bool> has_tried_clock = false;
  std::atomic<bool> has_clock = false;
  std::atomic<bool> is_recording = false;
  std::atomic<bool> has_failed = false;  // while recording; what CUPTI still holds is the recorder's
  std::atomic<int> forced_flushes = 0;
  std::atomic<uint64_t> recorder_kinds = 0;
  CallbackSet recorder_callbacks;
};
constinit State state;
// CUPTI asks for buffers on the host's threads, which should not have to allocate.
constinit std::array<std::atomic<uint8_t*>, 32> spare_buffers{};

// CUPTI finalizes itself, which ends all that either client has set up. The guest may start afresh.
[[gnu::noinline]] void on_fatal_error(const StateNotice& notice) {
  if (is_recording()) {
    state.has_failed = true;
    with_room([&] {
      const KeepErrno keep_errno;
      guarded([&] { stop_after_fatal_error(notice); });
    });
  }
  state.is_recording = false;
  state.recorder_kinds = 0;
  state.recorder_callbacks.clear();
  state.subscriber = nullptr;
  state.has_buffers = state.has_tried_clock = false;
  guest::on_fatal_error(notice);
}

[[gnu::noinline]] void serve_both(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const Cupti* const cupti = state.cupti.load(std::memory_order_acquire);
  if (!cupti) return;
  if (is_recording() && recorder_wants(domain, id)) {
    with_room([&] {
      const KeepErrno keep_errno;
      guarded([&] {
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
          on_driver_call(*cupti, id, *static_cast<const CUpti_CallbackData*>(data));
        if (domain == CUPTI_CB_DOMAIN_RESOURCE)
          on_resource(*cupti, id, *static_cast<const CUpti_ResourceData*>(data));
      });
    });
  }
  guest::on_callback(domain, id, data);
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == kStateDomain && id == kFatalError)
    return on_fatal_error(*static_cast<const StateNotice*>(data));
  if (OwnCalls::are_under_way()) return;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && is_idle_poll(id, *static_cast<const CUpti_CallbackData*>(data)))
    return guest::on_callback(domain, id, data);
  serve_both(domain, id, data);
}

void CUPTIAPI on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* most_records) {
  const KeepErrno keep_errno;
  *buffer = nullptr;
  for (auto spare = spare_buffers.begin(); !*buffer && spare != spare_buffers.end(); ++spare)
    *buffer = spare->exchange(nullptr);
  if (!*buffer) *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize));
  *size = *buffer ? kBufferSize : 0;
  *most_records = 0;
  if (is_recording()) ensure_background_thread();
}

// A buffer is ours again only here. One that CUPTI keeps to the end is never freed.
void CUPTIAPI on_buffer_full(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  const KeepErrno keep_errno;
  if (const Cupti* const cupti = state.cupti; cupti && buffer) {
    if (is_recording() || state.has_failed)
      guarded([&] { log_records(*cupti, buffer, used, state.forced_flushes != 0); });
    guarded([&] { guest::take_records(*cupti, buffer, used); });
  }
  for (auto spare = spare_buffers.begin(); buffer && spare != spare_buffers.end(); ++spare)
    buffer = spare->exchange(buffer);
  std::free(buffer);
}

uint64_t CUPTIAPI host_clock() { return now(); }
uint64_t CUPTIAPI default_clock() { return now(CLOCK_REALTIME); }

}  // namespace

bool bind(const Cupti& cupti) {
  const Cupti* current = nullptr;
  return state.cupti.compare_exchange_strong(current, &cupti) || current == &cupti;
}

const Cupti* bound() { return state.cupti; }

void unbind_if_unused() {
  if (!state.subscriber && !state.has_buffers && !state.has_tried_clock) state.cupti = nullptr;
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle) {
  CUptiResult result = CUPTI_SUCCESS;
  if (!state.subscriber) {
    CUpti_SubscriberHandle fresh = nullptr;
    result = bound()->cuptiSubscribe(&fresh, on_callback, nullptr);
    if (result == CUPTI_SUCCESS) state.subscriber = fresh;
  }
  // Subscribing may start the driver, and so our recorder, which then gets there first.
  if (!state.subscriber) return result;
  if (handle) *handle = state.subscriber;
  return CUPTI_SUCCESS;
}

CUptiResult register_buffers() {
  if (state.has_buffers) return CUPTI_SUCCESS;
  state.has_failed = false;
  const CUptiResult result = bound()->cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_full);
  if (result == CUPTI_SUCCESS) state.has_buffers = true;
  return result;
}

void register_clock() {
  if (state.has_tried_clock.exchange(true)) return;
  state.has_clock = bound()->cuptiActivityRegisterTimestampCallback(host_clock) == CUPTI_SUCCESS;
}

bool uses_host_clock() { return state.has_clock; }

CUptiResult flush(uint32_t flags) {
  const int forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
  state.forced_flushes += forced;
  const CUptiResult result = bound()->cuptiActivityFlushAll(flags);
  state.forced_flushes -= forced;
  return result;
}

bool is_recording() { return state.is_recording.load(std::memory_order_acquire); }

void set_recording(bool recording) { state.is_recording = recording; }

// An older CUPTI refuses the ids of functions that it does not know, which is no loss.
void set_recorder_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool wanted) {
  if (wanted == recorder_wants(domain, id)) return;
  state.recorder_callbacks.set(domain, id, wanted);
  if (wanted || !guest::wants(domain, id)) bound()->cuptiEnableCallback(wanted, state.subscriber, domain, id);
}

bool recorder_wants(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return state.recorder_callbacks.contains(domain, id);
}

CUptiResult set_recorder_kind(CUpti_ActivityKind kind, bool wanted) {
  if (wanted == recorder_wants(kind)) return CUPTI_SUCCESS;
  const uint64_t bit = uint64_t{1} << kind;
  wanted ? state.recorder_kinds.fetch_or(bit) : state.recorder_kinds.fetch_and(~bit);
  const bool is_serial =
      kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && guest::wants(CUPTI_ACTIVITY_KIND_KERNEL);
  if (guest::wants(kind) || is_serial) return CUPTI_SUCCESS;
  return wanted ? bound()->cuptiActivityEnable(kind) : bound()->cuptiActivityDisable(kind);
}

bool recorder_wants(CUpti_ActivityKind kind) {
  return static_cast<uint32_t>(kind) < 64 && state.recorder_kinds >> kind & 1;
}

CUptiResult unsubscribe() {
  CUpti_SubscriberHandle subscriber = state.subscriber.exchange(nullptr);
  return subscriber ? bound()->cuptiUnsubscribe(subscriber) : CUPTI_SUCCESS;
}

CUptiResult finalize() {
  const CUptiResult result = bound()->cuptiFinalize();
  state.subscriber = nullptr;
  state.has_buffers = state.has_tried_clock = state.has_clock = false;
  return result;
}

// Only cuptiFinalize takes back the buffer callbacks, and nothing is known to take back the clock.
void release() {
  unsubscribe();
  if (state.has_clock) bound()->cuptiActivityRegisterTimestampCallback(default_clock);
  if (state.has_buffers || state.has_tried_clock) finalize();
  state.cupti = nullptr;
}

void after_fork() {
  if (is_recording()) reset_after_fork(state);
}

}  // namespace clprof::shim::cuda::hub
