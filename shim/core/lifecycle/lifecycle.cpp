#include "core/lifecycle/lifecycle.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/basics/semaphore.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/basics/thread_id.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/endings.hpp"
#include "core/lifecycle/idle_rank.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/options.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim {

CLPROF_PER_PROCESS std::atomic<bool> has_had_work = false;

namespace {

constexpr uint64_t kTickPeriod = 50 * kMillisecond;
constexpr uint64_t kTicksInSecond = kSecond / kTickPeriod;
constexpr uint64_t kExitLimit = 2 * kSecond;
constexpr uint64_t kLastSweepLimit = kSecond;

constinit std::atomic<bool> loaded = false;
constinit std::atomic<bool> exiting = false;
constinit std::atomic<bool> main_thread_is_watched = false;
CLPROF_PER_PROCESS std::atomic<bool> main_thread_ended = false;
CLPROF_PER_PROCESS std::atomic<bool> background_thread_started = false;
CLPROF_PER_PROCESS std::atomic<bool> background_thread_runs = false;
constinit std::optional<pthread_key_t> main_thread_key;
constinit thread_local bool in_background_thread = false;
constinit std::atomic<bool> is_in_a_hurry = false;
constinit Semaphore wake, has_collected;

bool may_touch_host() {
  return std::ranges::any_of(backends(), [](const Backend* backend) { return backend->may_touch_host(); });
}

void collect_last_commands() {
  guarded([] {
    const uint64_t deadline = now() + (is_in_a_hurry ? 0 : kExitLimit);
    for (const Backend* backend : backends()) backend->at_exit(deadline);
    if (Session* const session = Session::existing()) is_in_a_hurry ? session->finish() : session->tick();
  });
}

// After pthread_exit in main, the process ends with its last thread, so ours must not outlive the others.
bool leave_if_alone(const Session* session) {
  log::LogFile* const file = session ? session->file() : nullptr;
  int ours = file && file->has_thread() ? 2 : 1;
  for (const Backend* backend : backends()) ours += backend->count_threads();
  if (!are_last_threads(ours)) return false;
  for (const Backend* backend : backends()) backend->stop_threads();
  if (file) file->stop_thread();
  background_thread_runs = false;
  return true;
}

void* tick_until_exit(void*) {
  in_background_thread = true;
  pthread_setname_np(pthread_self(), "clprof");
  for (uint64_t ticks = 0, next_tick = now() + kTickPeriod;;) {
    wake.wait_until(std::min(next_tick, window::next_change()));
    if (exiting) break;
    Session* const session = Session::existing();
    bool has_left = false;
    guarded([&] {
      if (session) window::follow_clock(*session);
      for (const Backend* backend : backends()) backend->tick();
      if (now() < next_tick) return;
      next_tick = now() + kTickPeriod;
      if (std::has_single_bit(++ticks)) watch_for_exit();
      if (session) session->tick();
      has_left = (main_thread_ended || (!main_thread_is_watched && ticks % kTicksInSecond == 0)) &&
                 leave_if_alone(session);
    });
    if (has_left) return nullptr;
  }
  collect_last_commands();
  background_thread_runs = false;
  has_collected.post();
  return nullptr;
}

// The work is left to the background thread, whose wait can be bounded: an exit may come from a signal
// handler that interrupted this thread while it held a lock of ours or of the driver's. False if it did not
// finish.
bool have_last_commands_collected(uint64_t limit) {
  wake.post();
  for (const uint64_t deadline = now() + limit; now() < deadline;) {
    if (has_collected.wait_until(now() + kTickPeriod)) return true;
    if (may_touch_host()) break;
  }
  return false;
}

void collect_at_exit() {
  if (exiting.exchange(true) || (!Session::existing() && !background_thread_runs)) return;
  in_signal_safe_room([] {
    const log::QuietScope quiet;
    if (!background_thread_runs || in_background_thread) return collect_last_commands();
    have_last_commands_collected(kExitLimit + kLastSweepLimit);
  });
}

// A handler has its own signal blocked, and seldom the harmless ones.
int crash_being_handled() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    if (sigismember(&blocked, signal) && !sigismember(&blocked, SIGWINCH)) return signal;
  }
  return 0;
}

// exit() destroys the calling thread's thread-locals before it runs any exit handler, the driver's included.
struct ExitWatch {
  ~ExitWatch() { collect_at_exit(); }
};

// Only that thread can ask for it. As a layer, we may be loaded by another.
void watch_main_thread() {
  main_thread_is_watched = main_thread_key && pthread_setspecific(*main_thread_key, &main_thread_ended) == 0;
}

void in_forked_child() {
  const KeepErrno keep_errno;
  Session::forget_after_fork();
  zero_process_state();
  ThreadObjects::abandon();
  ThreadLog::forget_after_fork();
  in_background_thread = false;
  note_process_start();
  watch_main_thread();
  for (const Backend* backend : backends()) backend->in_forked_child();
}

[[gnu::constructor]] void at_load() { ensure_loaded(); }

void end_in_order(int status, void*) {
  if (!is_own_process()) return;
  guarded([&] {
    for (const Backend* backend : backends()) backend->at_end();
    if (!Session::existing() && status == 0 && is_idle_rank()) Session::get();
  });
  Session* const session = Session::existing();
  if (!session) return;
  in_signal_safe_room([&] {
    const log::QuietScope quiet;
    guarded([&] {
      session->finish();
      session->write_legacy_logs(!may_touch_host());
    });
  });
}

// The host's exit handlers and other libraries' destructors may still enqueue work. A handler that is added
// now runs after them all.
[[gnu::destructor]] void at_unload() {
  if (on_exit(end_in_order, nullptr) != 0) end_in_order(0, nullptr);
}

}  // namespace

void ensure_loaded() {
  if (loaded.exchange(true)) return;
  const KeepErrno keep_errno;
  note_process_start();
  note_how_loaded();
  pthread_atfork(close_gate_before_fork, open_gate_in_parent, in_forked_child);
  if (pthread_key_t key; pthread_key_create(&key, [](void*) { main_thread_ended = true; }) == 0) {
    main_thread_key = key;
  }
  if (thread_id() == getpid()) {
    [[maybe_unused]] thread_local const ExitWatch watch;
    watch_main_thread();
  }
  guarded([] {
    for (const Backend* backend : backends()) backend->at_load();
  });
  watch_endings();
  at_quick_exit(end_at_once);
}

// For an exit from any other thread. Handlers run newest first and drivers add theirs late, so ours is
// renewed.
void watch_for_exit() {
  const KeepErrno keep_errno;
  std::atexit(collect_at_exit);
}

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

void end_at_once() {
  Session* const session = Session::existing();
  if (!session || !is_own_process()) return;
  in_signal_safe_room([&] {
    const log::QuietScope quiet;
    session->note_end(crash_being_handled());
    is_in_a_hurry = true;
    const bool was_exiting = exiting.exchange(true);
    if (background_thread_runs) {
      if (in_background_thread || !have_last_commands_collected(kLastSweepLimit)) return;
    } else if (was_exiting && session->file()) {
      session->file()->finish();
    }
    guarded([&] { session->write_legacy_logs(!may_touch_host()); });
  });
}

bool is_background_thread() { return in_background_thread; }

bool wake_background_thread() {
  const KeepErrno keep_errno;
  if (!background_thread_runs) return false;
  wake.post();
  return true;
}

void start_background_thread() {
  if (background_thread_started.exchange(true) || exiting) return;
  const log::QuietScope quiet;
  watch_for_exit();
  wake.clear();
  has_collected.clear();
  background_thread_runs = true;
  if (pthread_t thread; log::start_deaf_thread(thread, tick_until_exit, nullptr))
    return void(pthread_detach(thread));
  background_thread_runs = false;
  say(LogLevel::warn, "cannot start a thread; times are collected only when the program waits");
}

}  // namespace clprof::shim
