// The host may call us on a small thread or a fiber, with room for the driver but not for us as well. Then
// the call moves to a stack of ours. Unwinding, exceptions and cancellation pass from one to the other.
#pragma once

#include <cstdint>
#include <type_traits>

namespace clprof::shim {

// Where a frame of this thread has enough below it. Empty until the thread's stack has been measured.
struct Room {
  uintptr_t lowest;
  uintptr_t size;
};
[[gnu::tls_model("initial-exec")]] constinit inline thread_local Room room{};

[[gnu::always_inline]] inline bool has_room() {
  const char here = 0;
  return reinterpret_cast<uintptr_t>(&here) - room.lowest < room.size;
}

void make_room_for(void (*work)(void*), void* state);
void run_on_spare_stack(void (*work)(void*), void* state);

// It never measures the stack, since that allocates.
template <class Work>
void in_signal_safe_room(Work work) {
  has_room() ? work() : run_on_spare_stack([](void* state) { (*static_cast<Work*>(state))(); }, &work);
}

template <class Work>
auto with_room(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    has_room() ? work() : make_room_for([](void* state) { (*static_cast<Work*>(state))(); }, &work);
  } else {
    decltype(work()) result{};
    with_room([&] { result = work(); });
    return result;
  }
}

}  // namespace clprof::shim
