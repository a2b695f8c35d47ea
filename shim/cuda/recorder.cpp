#include "cuda/recorder.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "core/basics/clock.hpp"
#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/linking/libraries.hpp"
#include "core/options.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"
#include "core/thread/own_time.hpp"
#include "core/window.hpp"
#include "cuda/activity.hpp"
#include "cuda/calls/call_table.hpp"
#include "cuda/calls/calls.hpp"
#include "cuda/devices.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/memory/tensors.hpp"
#include "settings/ascii.hpp"
#include "settings/cupti_search.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::cuda {
namespace {

using Origin = settings::CuptiCandidate::Origin;

constexpr uint64_t kFlushPeriod = 90 * kMillisecond;  // every second tick
// Some releases deadlock or mix up graphs when records are turned off and on, so short pauses leave them on.
constexpr uint64_t kPauseBeforeDisabling = kSecond;
constexpr uint64_t kLongestDrain = 10 * kSecond;

constinit std::atomic<Mode> current_mode = Mode::waiting;
constinit std::atomic<bool> has_foreign_injection = false;
constinit std::atomic<bool> is_enabled = false;
CLPROF_PER_PROCESS std::mutex enabling;  // CUPTI's activity callbacks never take it
constinit std::atomic<uint64_t> last_wanted = 0;

void report(const std::string& loss) {
  if (Session* const session = Session::get()) session->report_loss(loss);
}

void report_end(const std::string& reason) {
  report("CUDA is not recorded after the first " +
         std::to_string((now() - process_start_time()) / kMillisecond) + " ms: " + reason);
}

// The guest's records reach us too, and only their launches tell whether they belong to the window.
bool guest_has_records_on() {
  return guest::wants(CUPTI_ACTIVITY_KIND_KERNEL) ||
         std::ranges::any_of(kRecordedKinds, [](CUpti_ActivityKind kind) { return guest::wants(kind); });
}

// Callbacks come on first and go off last, so that every record's launch has been seen.
CUptiResult set_enabled(bool enable) {
  const auto set_callbacks = [&] {
    const auto table = call_table();
    for (CUpti_CallbackId id = 0; id < table.size(); ++id) {
      if (table[id].function && !table[id].is_followed_in_pauses())
        hub::set_recorder_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, enable);
    }
  };
  is_enabled = enable;
  if (enable) set_callbacks();
  CUptiResult result = CUPTI_SUCCESS;
  for (const CUpti_ActivityKind kind : kRecordedKinds) {
    const CUptiResult each = hub::set_recorder_kind(kind, enable);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) result = each;
  }
  if (!enable) set_callbacks();
  return result;
}

void set_control_callbacks(bool enable) {
  const auto table = call_table();
  for (CUpti_CallbackId id = 0; id < table.size(); ++id) {
    if (table[id].is_followed_in_pauses()) hub::set_recorder_callback(CUPTI_CB_DOMAIN_DRIVER_API, id, enable);
  }
  for (const CUpti_CallbackId id : kResourceCallbacks)
    hub::set_recorder_callback(CUPTI_CB_DOMAIN_RESOURCE, id, enable);
  hub::set_recorder_callback(kStateDomain, kFatalError, enable);
}

void leave_hub() {
  set_enabled(false);
  set_control_callbacks(false);
  hub::set_recording(false);
  if (!guest::is_subscribed()) hub::unsubscribe();
}

CUptiResult start_with(const Cupti& cupti) {
  if (!hub::bind(cupti)) return CUPTI_ERROR_NOT_COMPATIBLE;
  CUptiResult result = hub::subscribe(nullptr);
  if (result != CUPTI_SUCCESS) {
    hub::unbind_if_unused();
    return result;
  }
  hub::register_clock();
  result = hub::register_buffers();
  hub::set_recording(true);
  set_control_callbacks(true);
  last_wanted = now();
  const bool starts_later = options().starts_by_api || now() < process_start_time() + options().delay;
  const bool is_open = Session::existing() && window::is_open();
  if (result == CUPTI_SUCCESS && (is_open || !starts_later || guest_has_records_on()))
    result = set_enabled(true);
  if (result != CUPTI_SUCCESS) leave_hub();
  return result;
}

// Returns the mode to go on in, and what is wrong if that is not `cupti`.
std::pair<Mode, std::string> try_each_cupti() {
  const auto* const program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string& setting = options().cupti;
  const std::vector<std::string> loaded = loaded_libraries();
  auto candidates =
      on_file_thread([&] { return settings::cupti_candidates(setting, loaded, program ? program : ""); });
  if (hub::bound() && !candidates.empty()) candidates = {{hub::bound()->path(), Origin::loaded}};
  std::string problem = candidates.empty() ? "CLPROF_CUPTI is none" : "no libcupti was found";
  for (const auto& [path, origin] : candidates) {
    std::string error;
    const Cupti* const cupti = Cupti::load(path, error);
    if (!cupti) {
      say(origin == Origin::setting ? LogLevel::warn : LogLevel::debug,
          (origin == Origin::setting ? "CLPROF_CUPTI is ignored: " : "") + error);
      continue;
    }
    const CUptiResult result = start_with(*cupti);
    if (result == CUPTI_SUCCESS) {
      say(LogLevel::debug, "using " + cupti->path());
      return {Mode::cupti, ""};
    }
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
      return {Mode::off, "another tool is using CUPTI"};
    problem = cupti->path() + " gave error " + std::to_string(result);
    // A second copy beside one that is in use could break the program's own.
    if (origin == Origin::loaded || hub::bound()) break;
  }
  return {Mode::events, problem};
}

bool has_driver_started() {
  const OwnCalls own;
  CUdevice device = 0;
  return driver().cuDeviceGet(&device, 0) == CUDA_SUCCESS;
}

void synchronize_all() {
  const OwnCalls own;
  guarded([] {
    for (CUcontext context : live_contexts()) {
      if (driver().cuCtxSetCurrent(context) == CUDA_SUCCESS) driver().cuCtxSynchronize();
    }
  });
}

// Without the wait, work still queued would come back with no times.
void drain(uint64_t deadline) {
  flush_records();
  if (now() < deadline) run_side_job(synchronize_all, deadline);
  flush_records();
  flush_records(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace

Mode mode() { return current_mode.load(std::memory_order_acquire); }

void offer_injection() {
  // The driver reads this when it starts, which is before we would otherwise look at our own variables.
  if (settings::trimmed(environment("CLPROF_SYNC")) == "1") set_environment("CUDA_LAUNCH_BLOCKING", "1");
  const std::string_view value = environment(settings::kInjectionVariable);
  if (settings::is_foreign_injection(value)) {
    has_foreign_injection = true;
    current_mode = Mode::off;
  } else {
    set_environment(settings::kInjectionVariable, own_path());
  }
}

void report_foreign_injection() {
  if (!has_foreign_injection.load(std::memory_order_relaxed) || is_asleep() ||
      !has_foreign_injection.exchange(false))
    return;
  const log::QuietScope quiet;
  guarded([] {
    report("CUDA is not recorded: another tool has set CUDA_INJECTION64_PATH to " +
           std::string(environment(settings::kInjectionVariable)));
  });
}

// Loading or subscribing may start the driver, which calls back here, so a second caller does not wait.
void attach(bool quietly) {
  Mode expected = Mode::waiting;
  if (is_asleep() || !current_mode.compare_exchange_strong(expected, Mode::attaching)) return;
  const KeepErrno keep_errno;
  const OwnTime own_time("clprof: attaching CUPTI");
  Mode result = Mode::off;
  guarded([&] {
    driver();  // now, so that no callback has to look its functions up
    const auto [outcome, problem] = try_each_cupti();
    result = outcome;
    if (outcome == Mode::cupti) watch_for_exit();
    if (outcome == Mode::cupti && !quietly) {
      stacks::before_first_launch();
      follow_tensors();
    }
    if (outcome == Mode::cupti || quietly) return;
    report(outcome == Mode::off
               ? "CUDA is not recorded: " + problem
               : "of CUDA, only direct calls to cuLaunchKernel are recorded, with coarse times: " + problem +
                     "; see clprof doctor");
  });
  current_mode = result;
  // The window's clock needs a session and its thread, and no call is followed until the window opens.
  if (result == Mode::cupti && !is_enabled && !quietly) Session::get();
}

void give_way(const std::string& reason, bool drains) {
  Mode before = mode() == Mode::waiting ? Mode::waiting : Mode::cupti;
  if (!current_mode.compare_exchange_strong(before, Mode::off)) return;
  guarded([&] {
    const std::lock_guard lock(enabling);
    if (before == Mode::cupti) {
      // A wait would ruin a graph that is being captured.
      drains && !is_capturing() ? drain(now() + kLongestDrain) : flush_records();
      leave_hub();
    }
    report_end(reason);
  });
}

void stop_after_fatal_error(const StateNotice& notice) {
  current_mode = Mode::off;
  report_end("CUPTI stopped after its fatal error " + std::to_string(notice.result) +
             (notice.message ? std::string(": ") + notice.message : ""));
}

// An old CUPTI gives no notice of a fatal error, and shows it only here.
void flush_records(uint32_t flags) {
  static constinit std::atomic<bool> has_reported = false;
  const CUptiResult result = hub::flush(flags);
  if (result == CUPTI_SUCCESS || mode() != Mode::cupti || !Session::existing() || has_reported.exchange(true))
    return;
  report("CUDA commands may be missing: CUPTI gave error " + std::to_string(result) +
         " when asked for its records");
}

// Never forced: that would cost every command in flight its times.
void flush_now_and_then() {
  static constinit uint64_t last_flush = 0;
  if (mode() != Mode::cupti || now() - last_flush < kFlushPeriod) return;
  last_flush = now();
  flush_records();
  log_dropped_records(*hub::bound(), false);

  if (window::is_open() || guest_has_records_on()) last_wanted = now();
  const auto is_idle = [] {
    return is_enabled && !window::is_open() &&
           now() - std::max(last_wanted.load(), window::closed_at()) > kPauseBeforeDisabling;
  };
  if (!is_idle()) return;
  const std::lock_guard lock(enabling);
  if (is_idle() && mode() == Mode::cupti) set_enabled(false);
}

void enable_before_window() {
  last_wanted = now();
  if (is_on_demand() && has_driver_started()) {
    if (mode() == Mode::waiting) attach(has_library({"libnvidia-opencl"}));
    report_foreign_injection();
  }
  if (mode() != Mode::cupti) return;
  const OwnTime own_time("clprof: turning CUPTI on");
  const std::lock_guard lock(enabling);
  if (!is_enabled) set_enabled(true);
}

void finish_with_cupti(uint64_t deadline) {
  if (mode() != Mode::cupti) return;
  drain(deadline);
  log_dropped_records(*hub::bound(), true);
}

void catch_up_with_cupti(uint64_t deadline) {
  if (mode() != Mode::cupti) return;
  if (!is_capturing()) run_side_job(synchronize_all, deadline);  // a wait would ruin the graph
  flush_records();
  log_dropped_records(*hub::bound(), true);
}

// A child cannot use the CUDA that its parent started.
void detach_after_fork() {
  if (mode() != Mode::waiting) current_mode = Mode::off;
  hub::after_fork();
}

}  // namespace clprof::shim::cuda
