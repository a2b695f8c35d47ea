// The device's timeline, the callbacks around each call, and the test program's controls.
#include <cupti_runtime_cbid.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "driver.hpp"

namespace fake_cuda {
namespace {

constexpr uint32_t kLegacyStream = 7;

thread_local uint32_t correlation = 0;

void start(const Driver::Waiting& work) {
  work.span->start = std::max({now(), work.stream->free_at, work.after ? work.after->end.load() : 0});
  work.span->end = work.stream->free_at = work.span->start + work.duration;
}

// Work that was held back until someone waits for it.
CUresult start_waiting_work() {
  if (driver().faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  while (driver().pace == Pace::hung) pause();
  const std::lock_guard lock(driver().mutex);
  for (const Driver::Waiting& work : driver().waiting) start(work);
  driver().waiting.clear();
  return CUDA_SUCCESS;
}

void sleep_past(uint64_t time) {
  constexpr uint64_t kSecond = 1'000'000'000;
  const timespec until{static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
  while (now() <= time) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
}

// The runtime's function that leads to one of the driver's, or zero. The stand-in runtime has no tracing of
// its own.
CUpti_CallbackId runtime_call_for(std::string_view function) {
  constexpr auto kCalls = std::to_array<std::pair<std::string_view, CUpti_CallbackId>>(
      {{"cuLaunch", CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000},
       {"cuMemcpy", CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020},
       {"cuMemset", CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020},
       {"cuMemAlloc", CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020},
       {"cuGraphLaunch", CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000},
       {"cuStreamSynchronize", CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020},
       {"cuCtxSynchronize", CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020}});
  const auto* const found =
      std::ranges::find_if(kCalls, [&](const auto& each) { return function.starts_with(each.first); });
  return found != kCalls.end() ? found->second : 0;
}

void add_api_record(Tool& tool, CUpti_ActivityKind kind, CUpti_CallbackId id, uint64_t began) {
  CUpti_ActivityAPI record{};
  record.kind = kind;
  record.cbid = id;
  record.correlationId = correlation;
  record.processId = driver().process;
  record.threadId = static_cast<uint32_t>(pthread_self());
  const auto span = std::make_shared<Span>();
  span->start = began;
  span->end = now();
  tool.add({bytes_of(record), span});
}

}  // namespace

Driver& driver() {
  static Driver& state = *new Driver;
  return state;
}

uint32_t current_correlation() { return correlation; }

CUresult usable() {
  if (driver().down) misuse("a call after the driver shut down");
  // Not asked at each call: a real launch makes no system call for it.
  static int self = (pthread_atfork(nullptr, nullptr, [] { self = getpid(); }), getpid());
  return driver().process == self ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

void require_driver() {
  if (usable() != CUDA_SUCCESS && driver().process != 0) misuse("CUPTI was called in the child of a fork");
}

bool attach(Tool* tool) {
  Tool* const other = driver().tool;
  if (other && other != tool && other->in_use()) return false;
  driver().tool = tool;
  return true;
}

CUstream stream_with_id(uint32_t id) {
  const std::lock_guard lock(driver().mutex);
  CUstream& stream = driver().streams[id];
  if (!stream) stream = new CUstream_st{id};
  return stream;
}

CUstream resolve(CUstream stream, bool per_thread) {
  if (stream == CU_STREAM_PER_THREAD || (!stream && per_thread)) {
    thread_local CUstream own = stream_with_id(driver().next_stream++);
    return own;
  }
  static CUstream legacy = stream_with_id(kLegacyStream);
  return stream && stream != CU_STREAM_LEGACY ? stream : legacy;
}

CUgraph capture_on(CUstream stream) { return resolve(stream)->capture; }

uint32_t stream_id(CUstream stream, bool per_thread) { return resolve(stream, per_thread)->id; }

uint32_t device_id(CUcontext context) { return (context ? context : current_context())->device; }

uint32_t context_id(CUcontext context) { return context->id; }

bool belongs_to(CUstream stream, CUcontext context) {
  CUcontext own = resolve(stream)->context;
  return !own || own == context;
}

std::shared_mutex& code_lock() {
  static auto& lock = *new std::shared_mutex;
  return lock;
}

void register_code() {
  if (usable() != CUDA_SUCCESS) return;  // in a fork's child, a thread that has gone may hold the lock
  ++driver().threads_registering_code;
  const std::lock_guard lock(code_lock());
  --driver().threads_registering_code;
}

bool is_registering_code() { return driver().threads_registering_code != 0; }

std::shared_ptr<Span> schedule(CUstream stream, uint64_t duration, std::shared_ptr<Span> after) {
  const Driver::Waiting work{stream, duration, std::make_shared<Span>(), std::move(after)};
  const std::lock_guard lock(driver().mutex);
  if (driver().pace == Pace::queued || driver().pace == Pace::hung) {
    driver().waiting.push_back(work);
  } else {
    start(work);
  }
  return work.span;
}

CUresult wait_for_device(CUstream only) {
  if (const CUresult status = start_waiting_work()) return status;
  uint64_t idle_at = 0;
  {
    const std::lock_guard lock(driver().mutex);
    for (const auto& [id, stream] : driver().streams) {
      if (!only || stream == only) idle_at = std::max(idle_at, stream->free_at);
    }
  }
  sleep_past(idle_at);
  return CUDA_SUCCESS;
}

CUresult wait_for(const Span& span) {
  const CUresult status = start_waiting_work();
  if (status == CUDA_SUCCESS) sleep_past(span.end);
  return status;
}

void resource_callback(CUpti_CallbackIdResource id, CUcontext context, CUstream stream, void* descriptor) {
  const CUpti_ResourceData data{context, {stream}, descriptor};
  if (Tool* const tool = driver().tool) tool->call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

CUresult traced(const Call& call, const std::function<CUresult()>& body) {
  CUresult result = usable();
  if (result != CUDA_SUCCESS) return result;
  const uint32_t outer = correlation;
  correlation = driver().next_correlation++;
  Tool* const tool = driver().calls_hidden ? nullptr : driver().tool.load();
  const CUpti_CallbackId runtime_call =
      tool && tool->wants(CUPTI_ACTIVITY_KIND_RUNTIME) ? runtime_call_for(call.function) : 0;
  const uint64_t began = runtime_call != 0 || (tool && tool->wants(CUPTI_ACTIVITY_KIND_DRIVER)) ? now() : 0;
  uint64_t kept_for_exit = 0xdeadbeefdeadbeef;  // CUPTI does not promise to clear it
  CUcontext context = current_context();
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = call.function,
                          .functionParams = call.parameters,
                          .functionReturnValue = &result,
                          .symbolName = call.symbol,
                          .context = context,
                          .contextUid = context ? context->id : 0,
                          .correlationData = &kept_for_exit,
                          .correlationId = correlation};

  if (tool) {
    tool->call_back(CUPTI_CB_DOMAIN_DRIVER_API, call.id, &data);
    tool->call_begins(correlation);
  }
  if (call.needs_context && (!context || driver().faulted)) {
    result = context ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_INVALID_CONTEXT;
  } else {
    result = body();
  }
  if (tool) {
    data.callbackSite = CUPTI_API_EXIT;
    tool->call_back(CUPTI_CB_DOMAIN_DRIVER_API, call.id, &data);
    if (runtime_call != 0) {
      add_api_record(*tool, CUPTI_ACTIVITY_KIND_RUNTIME, runtime_call, began);
    } else if (began != 0) {
      add_api_record(*tool, CUPTI_ACTIVITY_KIND_DRIVER, call.id, began);
    }
  }
  correlation = outer;
  return result;
}

void set_pace(Pace pace) { driver().pace = pace; }
void shut_down() { driver().down = true; }
void drop_records(size_t count) { driver().records_to_drop = count; }
void hide_calls(bool hidden) { driver().calls_hidden = hidden; }
void set_next_correlation(uint32_t id) { driver().next_correlation = id; }

void fault() {
  driver().faulted = true;
  if (Tool* const tool = driver().tool) tool->fault();
}

void fail_fatally() {
  if (Tool* const tool = driver().tool) tool->fail_fatally();
}

void replay_record(std::vector<uint8_t> bytes) {
  std::shared_ptr<Span> span;
  if (const size_t offset = offset_of_start(kind_of(bytes.data()))) {
    uint64_t times[2];
    std::memcpy(times, &bytes[offset], sizeof times);
    span = std::make_shared<Span>();
    span->start = times[0];
    span->end = times[1];
    while (!span->finished()) usleep(20);
  }
  if (Tool* const tool = driver().tool) tool->add({std::move(bytes), span});
}

void replay_end_of_buffer() {
  if (Tool* const tool = driver().tool) tool->end_buffer();
}

}  // namespace fake_cuda
