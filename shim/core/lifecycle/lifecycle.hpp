// Load, fork, exit, and the background thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/linking/libraries.hpp"

namespace clprof::shim {

// What the core asks of each interface that it records.
struct Backend {
  // Runs in every process, so it must be quick.
  void (*at_load)() = [] {};
  // From the background thread: logs what has finished.
  void (*tick)() = [] {};
  // Logs what finishes before the deadline.
  void (*at_exit)(uint64_t deadline) = [](uint64_t) {};
  // The same for the work given so far, after which recording goes on. Returns a number that has grown if
  // there were commands since the last time.
  uint64_t (*catch_up)(uint64_t deadline) = [](uint64_t) { return uint64_t{0}; };
  // Whether queued work may read or write the host's memory, which it may have freed by its exit. It must not
  // ask the driver.
  bool (*may_touch_host)() = [] { return false; };
  // Whether the exit is not to wait for any work.
  bool (*hurries_exit)() = [] { return false; };
  // The last chance to warn, in any process that exits in order.
  void (*at_end)() = [] {};
  void (*in_forked_child)() = [] {};
  // Gets ready to record: the window opens next.
  void (*before_window)() = [] {};
  // The function that is to answer a dlsym of a name that begins with "cl" or "cu"; null to leave it alone.
  Dlsym (*claim_dlsym)(void* handle, const char* name,
                       const void* caller) = [](void*, const char*, const void*) { return Dlsym(); };
  // The host is about to look up a Python module's or an NVTX tool's entry point.
  void (*before_entry_point)(void* handle, std::string_view name) = [](void*, std::string_view) {};
  // The log has been opened, or a window has.
  void (*when_recording)() = [] {};
};

// The list is in shim/backends.cpp.
std::span<const Backend* const> backends();

// Another library's constructor may call a hook before our own has run.
void ensure_loaded();
void watch_for_exit();
bool is_exiting();
// Waits for the work that is queued, as the exit would, but recording goes on.
void catch_up_before_exit();
// For _exit. Safe in a signal handler, and in the child of a vfork.
void end_at_once(int status);

extern constinit std::atomic<bool> has_had_work;
// As recording begins.
void start_threads();
bool has_background_thread();
bool is_background_thread();
// Has it tick the backends now. False if it does not run.
bool wake_background_thread();
// After a command. The first may have made the driver add an exit handler.
inline void ensure_background_thread() {
  if (!has_had_work.load(std::memory_order_relaxed) && !has_had_work.exchange(true)) watch_for_exit();
}

}  // namespace clprof::shim
