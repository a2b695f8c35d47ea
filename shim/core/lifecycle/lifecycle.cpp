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
#include "core/lifecycle/endings.hpp"
#include "core/lifecycle/idle_rank.hpp"
#include "core/lifecycle/legacy_log.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/options.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"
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
CLPROF_PER_PROCESS std::atomic<bool> background_thread_runs = false;
constinit std::optional<pthread_key_t> main_thread_key;
constinit thread_local bool in_background_thread = false;
constinit std::atomic<bool> ends_at_once = false;
CLPROF_PER_PROCESS std::atomic<bool> wants_catch_up = false;
CLPROF_PER_PROCESS Semaphore wake, has_caught_up, has_collected;

bool does_any_backend(bool (*Backend::*question)()) {
  return std::ranges::any_of(backends(), [&](const Backend* backend) { return (backend->*question)(); });
}

void collect_last_commands() {
  guarded([] {
    const uint64_t deadline =
        now() + (ends_at_once || does_any_backend(&Backend::hurries_exit) ? 0 : kExitLimit);
    for (const Backend* backend : backends()) backend->at_exit(deadline);
    if (Session* const session = Session::existing()) ends_at_once ? session->finish() : session->tick();
  });
}

void catch_up() {
  guarded([deadline = now() + kExitLimit] {
    for (const Backend* backend : backends()) backend->catch_up(deadline);
  });
  has_caught_up.post();
}

void tick_until_exit() {
  in_background_thread = true;
  for (uint64_t ticks = 0, next_tick = now() + kTickPeriod;;) {
    wake.wait_until(std::min(next_tick, window::next_change()));
    if (exiting) break;
    if (wants_catch_up.exchange(false)) catch_up();
    Session* const session = Session::existing();
    bool is_alone = false;
    guarded([&] {
      if (session) window::follow_clock(*session);
      for (const Backend* backend : backends()) backend->tick();
      if (now() < next_tick) return;
      next_tick = now() + kTickPeriod;
      if (std::has_single_bit(++ticks)) watch_for_exit();
      if (session) session->tick();
      is_alone = (main_thread_ended || (!main_thread_is_watched && ticks % kTicksInSecond == 0)) &&
                 are_only_own_threads_left();
    });
    // After pthread_exit in main, glibc does this as the last thread ends.
    if (is_alone) std::exit(0);
  }
  collect_last_commands();
  background_thread_runs = false;
  has_collected.post();
}

// The work is left to the background thread, whose wait can be bounded: an exit may come from a signal
// handler that interrupted this thread while it held a lock of ours or of the driver's. False if it did not
// finish.
bool wait_for_background_thread(Semaphore& is_done, uint64_t limit) {
  wake.post();
  for (const uint64_t deadline = now() + limit; now() < deadline;) {
    if (is_done.wait_until(now() + kTickPeriod)) return true;
    if (does_any_backend(&Backend::may_touch_host)) break;
  }
  return false;
}

void collect_at_exit() {
  if (exiting.exchange(true) || (!Session::existing() && !background_thread_runs)) return;
  in_signal_safe_room([] {
    const log::QuietScope quiet;
    if (!background_thread_runs || in_background_thread) return collect_last_commands();
    wait_for_background_thread(has_collected, kExitLimit + kLastSweepLimit);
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

// Last of all, since writing a COMPUTE_PROFILE log replaces the process.
void leave_nothing_behind(int status, Streams streams) {
  const Session* const session = Session::existing();
  if (session && session->file().is_created() && session->wants_legacy_logs())
    want_legacy_logs(session->path().c_str());
  settle_ended_children();
  write_legacy_logs(status, streams);
}

void end_in_order(int status, void*) {
  if (!is_own_process()) return;
  guarded([&] {
    for (const Backend* backend : backends()) backend->at_end();
    if (!Session::existing() && status == 0 && is_idle_rank()) Session::get();
  });
  Session* const session = Session::existing();
  if (!session && !has_ended_children()) return;
  in_signal_safe_room([&] {
    const log::QuietScope quiet;
    if (session) session->note_end(status, 0);
    if (session) guarded([&] { session->finish(); });
    leave_nothing_behind(status, Streams::flushed);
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
}

// For an exit from any other thread. Handlers run newest first and drivers add theirs late, so ours is
// renewed.
void watch_for_exit() {
  const KeepErrno keep_errno;
  std::atexit(collect_at_exit);
}

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

void catch_up_before_exit() {
  if (!has_background_thread() || exiting || does_any_backend(&Backend::may_touch_host)) return;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: waiting for the device");
  has_caught_up.clear();
  wants_catch_up = true;
  wait_for_background_thread(has_caught_up, kExitLimit + kLastSweepLimit);
}

void end_at_once(int status) {
  Session* const session = Session::existing();
  if ((!session && !has_ended_children()) || !is_own_process()) return;
  in_signal_safe_room([&] {
    const log::QuietScope quiet;
    if (session) {
      session->note_end(status, crash_being_handled());
      ends_at_once = exiting = true;
      if (background_thread_runs && !in_background_thread)
        wait_for_background_thread(has_collected, kLastSweepLimit);
      session->file().finish();
    }
    leave_nothing_behind(status, Streams::dropped);
  });
}

bool is_background_thread() { return in_background_thread; }

bool wake_background_thread() {
  const KeepErrno keep_errno;
  if (!background_thread_runs) return false;
  wake.post();
  return true;
}

bool has_background_thread() { return background_thread_runs; }

void start_threads() {
  if (background_thread_runs || exiting) return;
  keep_file_threads();
  watch_for_exit();
  background_thread_runs = true;
  if (start_own_thread("clprof", Descriptors::hosts, tick_until_exit)) return;
  background_thread_runs = false;
  dismiss_file_threads();
}

}  // namespace clprof::shim
