#include "sampler/backend.hpp"

#include <sys/resource.h>

#include "core/basics/per_process.hpp"
#include "core/basics/semaphore.hpp"
#include "core/diagnostics.hpp"
#include "core/options.hpp"
#include "core/thread/own_threads.hpp"
#include "sampler/early/early_thread.hpp"
#include "sampler/host_sampler.hpp"
#include "sampler/scheduler.hpp"

namespace clprof::shim::sampler {
namespace {

constexpr const char* kNoStacks =
    "a sandbox keeps clprof from reading this process's own memory, so samples of the host have no Python "
    "stacks";
constexpr const char* kCutStacks =
    "the host's sampled stacks have filled their share of the log, so time in new ones counts as their "
    "callers'; "
    "raise CLPROF_KEEP";

struct State {
  std::atomic<bool> has_started = false;
  std::atomic<bool> runs = false;
  std::atomic<const char*> problem = nullptr;  // that is still to be reported
  Semaphore stop, has_stopped;
};
CLPROF_PER_PROCESS State state;

uint64_t period() { return kSecond / options().host_rate; }

void sample_until_stopped(HostSampler& sampler, Session& session) {
  const uint64_t mean = period();
  bool has_noted_native_problem = false;
  at_random_times(mean, state.stop, [&](uint64_t time, uint64_t due) {
    const bool had_cut_stacks = sampler.has_cut_stacks();
    window::is_open() ? sampler.sample(time, due) : sampler.pause();
    if (sampler.has_cut_stacks() && !had_cut_stacks) state.problem = kCutStacks;
    // This is the rule in a container, so it is left to the tool to say where it matters.
    if (const char* const problem = sampler.native_problem();
        problem && !std::exchange(has_noted_native_problem, true))
      session.note(log::SamplingRecord{.period = mean, .native_problem = problem});
    return session.is_recording();
  });
  sampler.pause();
}

void run() {
  guarded([&] {
    ThreadLog* const log = ThreadLog::current();
    if (!log) return;
    LogSink sink(*log);
    pass_on_early_samples(sink);
    const auto sampler = std::make_unique<HostSampler>(
        sink, HostSampler::Scope{.may_open_files = has_own_descriptors(),
                                 .wants_stacks = options().stacks != settings::Stacks::off});
    if (!sampler->can_read_python()) state.problem = kNoStacks;
    sample_until_stopped(*sampler, log->session());
  });
  ThreadLog::release_own();
  state.runs = false;
  state.has_stopped.post();
}

// The samples take a slot of their own, and the commands have the first claim on a log that has few.
bool has_room_for_samples() {
  constexpr uint64_t kLeastSize = 1 << 20;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return std::min<uint64_t>(options().file.max_size, limit.rlim_cur) >= kLeastSize;
}

void start() {
  Session& session = *Session::existing();
  if (options().host_rate == 0 || !has_room_for_samples()) return;
  if (!session.is_recording() || is_exiting() || state.has_started.exchange(true)) return;
  state.runs = true;
  if (!start_own_thread("clprof samples", Descriptors::own, run)) {
    state.runs = false;
    return say(LogLevel::warn, "cannot start a thread, so the host is not sampled");
  }
  session.note(log::SamplingRecord{period()});
  wake_background_thread();
}

// The sampling thread neither takes the loader's lock nor has stderr, so these jobs are the background
// thread's.
void tick() {
  if (!state.runs || options().stacks == settings::Stacks::off) return;
  const bool has_python = Python::find() != nullptr;
  const char* const problem = state.problem.exchange(nullptr);
  if (!problem || (problem == kNoStacks && !has_python)) return;
  say(LogLevel::warn, problem);
  Session::existing()->note(log::SamplingRecord{period(), problem});
}

void stop() {
  if (!state.runs) return;
  state.stop.post();
  state.has_stopped.wait_until(now() + 250 * kMillisecond);
}

}  // namespace

constinit const Backend kBackend{.at_load = start_early_thread,
                                 .tick = tick,
                                 .at_exit = [](uint64_t) { stop(); },
                                 .when_recording = start};

}  // namespace clprof::shim::sampler
