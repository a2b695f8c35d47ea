#include "cuda/event_timing.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <list>
#include <map>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"
#include "cuda/devices.hpp"
#include "launch/launch.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::cuda {
namespace {

constexpr uint64_t kLongestWait = 2 * kSecond;

struct Timed {
  CUevent before = nullptr;
  CUevent after = nullptr;
  Ticket ticket;
};

struct Stream {
  uint32_t queue = 0;
  std::deque<Timed> pending;
};

// Events give only differences, as floats. To keep those small, each start is measured from the previous one.
struct Context {
  CUcontext handle = nullptr;
  unsigned long long serial = 0;  // a handle is reused, and this is not
  uint32_t device = 0;
  std::map<unsigned long long, Stream> streams;
  std::vector<CUevent> spare_events;
  CUevent reference = nullptr;
  uint64_t reference_time = uint64_t{1} << 60;
};

// The driver's event functions neither block nor run the host's code, so they may be called under this lock.
CLPROF_PER_PROCESS Lazy<Guarded<std::list<Context>>> contexts;

unsigned long long serial_of(CUcontext context) {
  unsigned long long serial = 0;
  return driver().cuCtxGetId(context, &serial) == CUDA_SUCCESS ? serial : 0;
}

// Querying an event would otherwise ruin a capture that another thread has under way.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Null if the launch will not run, or the driver will refuse it.
Context* context_for(std::list<Context>& all, CUstream stream, Session& session) {
  const Driver& cu = driver();
  CUcontext handle = nullptr;
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (cu.cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle ||
      cu.cuStreamIsCapturing(stream, &capture) != CUDA_SUCCESS || capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    return nullptr;
  }
  const unsigned long long serial = serial_of(handle);
  std::erase_if(all, [&](const Context& each) { return each.handle == handle && each.serial != serial; });
  for (Context& each : all) {
    if (each.handle == handle) return &each;
  }
  CUdevice device = 0;
  cu.cuCtxGetDevice(&device);
  return &all.emplace_back(Context{handle, serial, define_device(session, device, Timing::coarse)});
}

Stream& stream_for(Context& context, CUstream handle, Session& session) {
  unsigned long long id = 0;
  const bool has_id = driver().cuStreamGetId(handle, &id) == CUDA_SUCCESS;
  Stream& stream = context.streams[has_id ? id : reinterpret_cast<uintptr_t>(handle)];
  if (stream.queue == 0) {
    stream.queue =
        session.define(log::QueueRecord{.device = context.device,
                                        .number = static_cast<uint32_t>(has_id ? id : context.streams.size()),
                                        .context = static_cast<uint32_t>(context.serial)});
  }
  return stream;
}

CUevent take_event(Context& context) {
  CUevent event = nullptr;
  if (context.spare_events.empty())
    return driver().cuEventCreate(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS ? event : nullptr;
  event = context.spare_events.back();
  context.spare_events.pop_back();
  return event;
}

void give_back(Context& context, std::initializer_list<CUevent> events) {
  for (CUevent event : events) {
    if (event) context.spare_events.push_back(event);
  }
}

void describe_kernel(Site& site, CUfunction function, ThreadLog& log) {
  const Driver& cu = driver();
  const char* name = nullptr;
  if (cu.cuFuncGetName(&name, function) == CUDA_SUCCESS ||
      cu.cuKernelGetName(&name, function) == CUDA_SUCCESS) {
    site.name = log.name(name);
  }
  int registers = 0, shared = 0;
  cu.cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
  cu.cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
  site.registers = static_cast<uint16_t>(registers);
  site.static_shared = shared;
}

// False if it has not finished.
bool collect_one(Context& context, const Timed& timed, ThreadLog& log) {
  const Driver& cu = driver();
  CUresult result = cu.cuEventQuery(timed.after);
  if (result == CUDA_ERROR_NOT_READY) return false;
  float since_reference = 0, duration = 0;
  if (result == CUDA_SUCCESS && context.reference)
    result = cu.cuEventElapsedTime(&since_reference, context.reference, timed.before);
  if (result == CUDA_SUCCESS) result = cu.cuEventElapsedTime(&duration, timed.before, timed.after);
  if (result != CUDA_SUCCESS) {
    log.fail(timed.ticket, result);
    return true;
  }
  // Not llround, for which every process would have to load libm.
  const auto nanoseconds = [](double milliseconds) {
    return static_cast<int64_t>(milliseconds * 1e6 + std::copysign(0.5, milliseconds));
  };
  context.reference_time += nanoseconds(since_reference);
  const log::Completion done{
      timed.ticket.id,
      {.start = context.reference_time, .end = context.reference_time + nanoseconds(duration)}};
  log.complete({&done, 1}, timed.ticket.logged_at);
  give_back(context, {timed.after, std::exchange(context.reference, timed.before)});
  return true;
}

// True if something is left. A context that ended unseen is dropped, and its commands stay unfinished.
bool collect_all(std::list<Context>& all) {
  const Driver& cu = driver();
  const auto has_pending = [](const Context& context) {
    return std::ranges::any_of(context.streams,
                               [](const auto& each) { return !each.second.pending.empty(); });
  };
  std::erase_if(all, [&](Context& context) {
    if (!has_pending(context)) return false;
    if (serial_of(context.handle) != context.serial || cu.cuCtxPushCurrent_v2(context.handle) != CUDA_SUCCESS)
      return true;
    const RelaxedCapture relaxed;
    ThreadLog* const log = ThreadLog::current();
    for (auto& [id, stream] : context.streams) {
      while (log && !stream.pending.empty() && collect_one(context, stream.pending.front(), *log))
        stream.pending.pop_front();
    }
    CUcontext popped = nullptr;
    cu.cuCtxPopCurrent_v2(&popped);
    return false;
  });
  return std::ranges::any_of(all, has_pending);
}

}  // namespace

CUresult launch_between_events(Site site, CUfunction function, CUstream stream,
                               const std::function<CUresult()>& forward) {
  ThreadLog* const log = ThreadLog::recording();
  Context* context = nullptr;
  Timed timed;
  const auto locked = [&](auto&& work) {
    const KeepErrno keep_errno;
    guarded([&] {
      auto& [mutex, all] = contexts.get();
      const std::lock_guard lock(mutex);
      work(all);
    });
  };
  uint64_t start = 0, entered = 0;
  if (log) {
    const KeepErrno keep_errno;
    site.stack = stacks::capture(*log, nullptr);
    const bool is_watched = launch::is_watched(*log);
    if (is_watched && function) guarded([&] { describe_kernel(site, function, *log); });
    launch::before(*log, site, [&] {
      start = now();
      locked([&](auto& all) {
        if (!(context = context_for(all, stream, log->session()))) return;
        timed = {take_event(*context), take_event(*context)};
        // A watched launch may wait for its kernel, which may never end.
        if (!is_watched) return;
        site.queue = stream_for(*context, stream, log->session()).queue;
        entered = log->enter(site, start);
      });
      return entered;
    });
  }
  if (entered != 0) ensure_background_thread();
  // Recording an event blocks, as a launch does, while the stream's queue is full.
  const auto record = [&](CUevent event) {
    return event && driver().cuEventRecord(event, stream) == CUDA_SUCCESS;
  };
  bool is_timed = record(timed.before);
  const CUresult result = forward();
  is_timed = is_timed && result == CUDA_SUCCESS && record(timed.after);
  if (!log && result == CUDA_SUCCESS) Session::count_unless_recording();
  if (!context) return result;

  ensure_background_thread();
  locked([&](auto& all) {
    if (std::ranges::none_of(all, [&](const Context& each) { return &each == context; })) return;
    Stream& state = stream_for(*context, stream, log->session());
    site.queue = state.queue;
    if (result == CUDA_SUCCESS) describe_kernel(site, function, *log);
    timed.ticket = log->leave(entered != 0 ? entered : log->enter(site, start), result);
    if (timed.ticket.id == 0) Session::count_dropped();
    if (is_timed && timed.ticket.id != 0) {
      state.pending.push_back(timed);
    } else {
      give_back(*context, {timed.before, timed.after});
    }
  });
  if (is_timed) launch::after(*log, [] { guarded([] { collect_events(now() + kLongestWait); }); });
  return result;
}

void collect_events(uint64_t deadline) {
  auto* const state = contexts.existing();
  for (; state; sleep_for(kMillisecond)) {
    const std::lock_guard lock(state->mutex);
    if (!collect_all(state->value) || now() >= deadline) return;
  }
}

// If the context survives, as a primary one does while others hold it, its events are kept.
CUresult end_context_safely(const std::function<CUresult()>& destroy, CUcontext freed) {
  auto* const state = contexts.existing();
  if (!state || is_exiting()) return destroy();
  {
    const log::QuietScope quiet;
    const OwnTime own_time("clprof: collecting a context's times");
    guarded([] { collect_events(now() + kLongestWait); });
  }
  const std::lock_guard lock(state->mutex);
  const CUresult result = destroy();
  std::erase_if(state->value, [&](const Context& each) {
    return (result == CUDA_SUCCESS && each.handle == freed) || each.serial == 0 ||
           serial_of(each.handle) != each.serial;
  });
  return result;
}

}  // namespace clprof::shim::cuda
