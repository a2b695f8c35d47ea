#include "core/lifecycle.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>

#include "core/diagnostics.hpp"
#include "core/fork_gate.hpp"
#include "core/keep_errno.hpp"
#include "core/options.hpp"
#include "core/own_time.hpp"
#include "core/process.hpp"
#include "core/thread_log.hpp"

namespace clprof::shim {

constinit std::atomic<bool> background_thread_started = false;

namespace {

constexpr uint64_t kTickPeriod = 50 * kMillisecond;
constexpr uint64_t kTicksInSecond = kSecond / kTickPeriod;
constexpr uint64_t kExitLimit = 2 * kSecond;
constexpr uint64_t kLastSweepLimit = kSecond;

constinit std::atomic<bool> loaded = false;
constinit std::atomic<bool> exiting = false;
constinit std::atomic<bool> main_thread_is_watched = false;
constinit std::atomic<bool> main_thread_ended = false;
constinit std::atomic<bool> background_thread_runs = false;
constinit std::optional<pthread_key_t> main_thread_key;
constinit thread_local bool in_background_thread = false;
pthread_t background_thread;
sem_t wake_for_exit;

void collect_last_commands() {
  guarded([] {
    const uint64_t deadline = now() + kExitLimit;
    for (const Backend* backend : backends()) backend->at_exit(deadline);
    if (Session* const session = Session::existing()) session->tick();
  });
}

void* tick_until_exit(void*) {
  in_background_thread = true;
  pthread_setname_np(pthread_self(), "clprof");
  for (uint64_t ticks = 1;; ++ticks) {
    const timespec next = as_timespec(std::min(now() + kTickPeriod, window::next_change()));
    sem_clockwait(&wake_for_exit, CLOCK_MONOTONIC, &next);
    if (exiting) {
      collect_last_commands();
      break;
    }
    Session* const session = Session::existing();
    bool alone = false;
    guarded([&] {
      if (session) window::follow_clock(*session);
      for (const Backend* backend : backends()) backend->tick();
      if (session) session->tick();
      alone =
          (main_thread_ended || (!main_thread_is_watched && ticks % kTicksInSecond == 0)) && is_last_thread();
    });
    // After pthread_exit in main, the process ends with its last thread, so we must not outlive the others.
    if (alone) {
      background_thread_runs = false;
      break;
    }
    if (std::has_single_bit(ticks)) watch_for_exit();
  }
  return nullptr;
}

// The work is left to the background thread, whose wait can be bounded: exit() may come from a signal handler
// that interrupted this thread while it held a lock of ours or of the driver's.
void collect_at_exit() {
  if (exiting.exchange(true) || (!Session::existing() && !background_thread_runs)) return;
  const log::QuietScope quiet;
  if (!background_thread_runs || in_background_thread) return collect_last_commands();
  sem_post(&wake_for_exit);
  const timespec limit = as_timespec(now() + kExitLimit + kLastSweepLimit);
  pthread_clockjoin_np(background_thread, nullptr, CLOCK_MONOTONIC, &limit);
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
  open_gate_in_child();
  note_process_start();
  background_thread_started = background_thread_runs = main_thread_ended = in_background_thread = false;
  watch_main_thread();
  forget_options_after_fork();
  window::forget_after_fork();
  Session::forget_after_fork();
  ThreadLog::forget_after_fork();
  OwnTime::forget_after_fork();
  forget_interned_after_fork();
  for (const Backend* backend : backends()) backend->in_forked_child();
}

[[gnu::constructor]] void at_load() { ensure_loaded(); }

// After the host's exit handlers, which may still have enqueued work.
[[gnu::destructor]] void at_unload() {
  Session* const session = Session::existing();
  if (!session) return;
  const log::QuietScope quiet;
  guarded([&] { session->finish(); });
  ThreadLog::trim_idle();
}

}  // namespace

void ensure_loaded() {
  if (loaded.exchange(true)) return;
  const KeepErrno keep_errno;
  note_process_start();
  pthread_atfork(close_gate_before_fork, open_gate_in_parent, in_forked_child);
  if (pthread_key_t key; pthread_key_create(&key, [](void*) { main_thread_ended = true; }) == 0) {
    main_thread_key = key;
  }
  if (gettid() == getpid()) {
    [[maybe_unused]] thread_local const ExitWatch watch;
    watch_main_thread();
  }
  guarded([] {
    for (const Backend* backend : backends()) backend->at_load();
  });
}

// For an exit from any other thread. Handlers run newest first and drivers add theirs late, so ours is
// renewed.
void watch_for_exit() { std::atexit(collect_at_exit); }

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

bool is_background_thread() { return in_background_thread; }

void start_background_thread() {
  if (background_thread_started.exchange(true) || exiting) return;
  const log::QuietScope quiet;
  watch_for_exit();
  sem_init(&wake_for_exit, 0, 0);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  background_thread_runs = pthread_create(&background_thread, nullptr, tick_until_exit, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!background_thread_runs) {
    say(LogLevel::warn, "cannot start a thread; times are collected only during the program's own calls");
  }
}

}  // namespace clprof::shim
