// When to record, by CLPROF_START and CLPROF_DURATION.
#pragma once

#include <atomic>
#include <cstdint>

namespace clprof::shim {

class Session;

namespace window {

[[gnu::visibility("hidden")]] extern constinit std::atomic<bool> is_closed;

// These are meaningful once the session exists.
inline bool is_open() { return !is_closed.load(std::memory_order_acquire); }
bool is_limited();
// Host times of the latest opening and closing; zero if there has been none.
uint64_t opened_at();
uint64_t closed_at();

void set_up(Session& session);
// When `follow_clock` next has something to do.
uint64_t next_change();
void follow_clock(Session& session);
// cudaProfilerStart and cudaProfilerStop, and our own like them.
void follow_program(Session& session, bool start);

// That recording is on.
void tell_backends();

void warn_if_never_opened();

}  // namespace window
}  // namespace clprof::shim
