// The program's own CUPTI client, such as torch.profiler. It is served from the hub as if it were alone.
#pragma once

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda::guest {

// In place of CUPTI's functions of the same names. The hub must be bound.
#define X(function, parameters, arguments) CUptiResult function parameters;
CLPROF_SHARED_FUNCTIONS(X)
#undef X

// From the hub.
bool is_subscribed();
bool is_guest(Subscriber handle);
bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id);
bool wants(CUpti_ActivityKind kind);
void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
// Passes the notice on, and ends the subscription.
void on_fatal_error(const StateNotice& notice);
void take_records(const Cupti& cupti, uint8_t* buffer, size_t size);

// Whether the guest has subscribed as one of several.
void allow_others();
bool allows_others();

// Releases the hub, and gives the guest a subscription of its own with the same callbacks. Returns its
// handle.
Subscriber move_subscription();
// After that, the guest still holds the hub's handle, so its calls must be given the new one.
bool has_moved();
Subscriber current_handle(Subscriber handle);
// Once it has unsubscribed, CUPTI may give out that handle again.
void forget_move();

void forget_callbacks();
void forget_clock();
void forget_settings();

}  // namespace clprof::shim::cuda::guest
