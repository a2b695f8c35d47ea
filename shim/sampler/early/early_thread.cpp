#include "sampler/early/early_thread.hpp"

#include <pthread.h>
#include <sched.h>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/thread_id.hpp"
#include "core/linking/libraries.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"
#include "python/version.hpp"
#include "sampler/early/kept_samples.hpp"
#include "sampler/host_sampler.hpp"
#include "settings/settings.hpp"

namespace clprof::shim::sampler {
namespace {

struct Early {
  std::atomic<bool> has_begun = false, is_done = false;
  std::atomic<uint32_t> thread = 0;
  std::atomic<KeptSamples*> samples = nullptr;  // once it is done
  Semaphore stop;
};
CLPROF_PER_PROCESS Early early;

// `options` would fix them now, although the program may still set some, and would complain of bad ones.
settings::Settings present_settings() {
  settings::Settings result;
  for (const settings::Variable& variable : settings::variables()) {
    if (const std::string value(environment(variable.name)); !value.empty()) variable.parse(value, result);
  }
  return result;
}

// A Python that cannot be read is left alone, since finding it gives a notice.
bool may_come_to_record(bool wants_stacks) {
  if (!find_global("Py_IsInitialized")) return has_library({"libOpenCL", "libcuda", "libcublas", "libcufft"});
  return python_version(find_global).layout && (!wants_stacks || Python::find());
}

void sample_early(uint64_t period, bool wants_stacks) {
  early.thread = thread_id();
  guarded([&] {
    if (!has_own_descriptors()) return;
    auto samples = std::make_unique<KeptSamples>();
    const auto sampler = std::make_unique<HostSampler>(
        *samples,
        HostSampler::Scope{.may_open_files = true, .wants_stacks = wants_stacks, .is_main_only = true});
    at_random_times(period, early.stop, [&](uint64_t time, uint64_t due) {
      if (Session::existing() || samples->is_full()) return false;
      sampler->sample(time, due);
      return true;
    });
    sampler->pause();
    early.samples = samples.release();
  });
  early.is_done = true;
}

// For a second at most. Not a sleep, at which the caller could be cancelled.
void wait_for_early_thread(auto&& is_over) {
  if (!early.has_begun) return;
  const KeepErrno keep_errno;
  early.stop.post();
  Semaphore never;
  for (const uint64_t deadline = now() + kSecond; !is_over() && now() < deadline;)
    never.wait_until(now() + kMillisecond / 10);
}

// The kernel counts a thread for a little longer than libc does.
void end_early_thread() {
  CLPROF_PER_PROCESS static std::atomic<bool> has_waited = false;
  if (has_waited || Session::existing() || !is_own_process()) return;
  wait_for_early_thread([] {
    return early.is_done && ThreadWatch(early.thread, false).look(0) == ThreadWatch::Progress::ended;
  });
  has_waited = true;
}

template <class Function>
Function* next_function(const char* name) {
  return reinterpret_cast<Function*>(find_next(name));
}
// Found at load, since a child of vfork may call them.
constinit std::atomic<int (*)(int)> next_unshare = nullptr;
constinit std::atomic<int (*)(int, int)> next_setns = nullptr;

}  // namespace

void start_early_thread() {
  next_unshare = next_function<int(int)>("unshare");
  next_setns = next_function<int(int, int)>("setns");
  if (environment(settings::kRunIdVariable).empty() || !is_preloaded() || thread_id() != getpid()) return;
  const settings::Settings settings = present_settings();
  const bool wants_stacks = settings.stacks != settings::Stacks::off;
  if (settings.host_rate == 0 || settings.starts_by_api || settings.delay != 0 ||
      !may_come_to_record(wants_stacks))
    return;
  // As the last thread, it would run the exit's handlers without the host's descriptors.
  pthread_key_t key{};
  if (pthread_key_create(&key, [](void*) { end_early_thread(); }) != 0 ||
      pthread_setspecific(key, &early) != 0 || pthread_atfork(end_early_thread, nullptr, nullptr) != 0)
    return;
  early.has_begun = start_own_thread(
      "clprof samples", Descriptors::own,
      [period = kSecond / settings.host_rate, wants_stacks] { sample_early(period, wants_stacks); });
}

void pass_on_early_samples(SampleSink& sink) {
  wait_for_early_thread([] { return early.is_done.load(); });
  const std::unique_ptr<KeptSamples> samples(early.samples.exchange(nullptr));
  // The program may have asked since for recording to start later.
  if (samples && window::opened_at() <= process_start_time()) samples->pass_on(sink);
}

// Under other names, so that they need not repeat the headers' attributes.
#pragma GCC visibility push(default)
int exported_unshare(int flags) asm("unshare");
int exported_setns(int file, int type) asm("setns");
#pragma GCC visibility pop

// Our own threads ask for CLONE_FILES, which any thread may have.
int exported_unshare(int flags) {
  if (flags != CLONE_FILES) end_early_thread();
  const auto next = next_unshare.load();
  return next ? next(flags) : static_cast<int>(syscall(SYS_unshare, flags));
}

int exported_setns(int file, int type) {
  end_early_thread();
  const auto next = next_setns.load();
  return next ? next(file, type) : static_cast<int>(syscall(SYS_setns, file, type));
}

}  // namespace clprof::shim::sampler
