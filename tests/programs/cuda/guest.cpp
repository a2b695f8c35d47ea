// The program's own profiler. It uses CUPTI as torch.profiler does, and prints what it was given.
// With GUEST_LINKED it is bound to CUPTI by the linker; otherwise guest_open finds it with dlopen and dlsym.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>

#include "control.hpp"
#include "cuda_program.hpp"
#include "per_subscriber.hpp"

#ifdef GUEST_LINKED
#define CUPTI(function) function
#else
#define CUPTI(function) reinterpret_cast<decltype(&function)>(dlsym(library, #function))
#endif

// Only the newer CUPTI has these, and the linker insists on what it binds.
#ifdef GUEST_LINKED_TO_NEWER
#define V2(function, symbol) v2::function
#else
#define V2(function, symbol) reinterpret_cast<decltype(&v2::function)>(dlsym(library, #symbol))
#endif

namespace v2 = fake_cuda::v2;

namespace {

constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr size_t kBufferBytes = 64 << 10;
// Between the edges of a period and its work, so that a converted time has room for its error.
constexpr useconds_t kMargin = 3000;

void* library;
CUpti_SubscriberHandle subscriber;
uint64_t ticks_per_nanosecond = 0;  // or 0 for CUPTI's default clock
uint64_t period_start;
std::atomic<bool> flushing;
CUpti_ActivityKind kernel_kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
bool is_per_subscriber = false;

struct Seen {
  std::atomic<long> kernels, kernel_ticks, calls, others, outside_period, early_buffers, buffers_out;
  std::atomic<long> entries, exits, unwanted_callbacks, own_layouts;
} seen;

// Like a cycle counter, it has its own origin and rate.
uint64_t own_clock() {
  if (ticks_per_nanosecond == 0) return fake_cuda::now(CLOCK_REALTIME);
  return fake_cuda::now() * ticks_per_nanosecond + 5'000'000'000'000'000;
}

void count(const CUpti_Activity& record) {
  const auto check_times = [](const auto& timed) {
    seen.outside_period += timed.start < period_start || timed.end < timed.start || timed.end > own_clock();
  };
  if (record.kind == kernel_kind) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(record);
    ++seen.kernels;
    seen.kernel_ticks += kernel.end - kernel.start;
    check_times(kernel);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_DRIVER) {
    const auto& call = reinterpret_cast<const CUpti_ActivityAPI&>(record);
    seen.calls += call.cbid == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
    check_times(call);
  } else {
    ++seen.others;
  }
}

void on_buffer_request(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *most_records = 0;
  ++seen.buffers_out;
}

void on_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t used) {
  REQUIRE(size == kBufferBytes);
  seen.early_buffers += !flushing;
  --seen.buffers_out;
  CUpti_Activity* record = nullptr;
  while ((is_per_subscriber
              ? V2(next_record, cuptiActivityGetNextRecord_v2)(subscriber, buffer, used, &record)
              : CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record)) == CUPTI_SUCCESS)
    count(*record);
  std::free(buffer);
}

void register_buffers() {
  if (!is_per_subscriber) {
    CU(CUPTI(cuptiActivityRegisterCallbacks)(on_buffer_request, on_buffer));
    return;
  }
  CU(V2(register_buffers, cuptiActivityRegisterCallbacks_v2)(
      subscriber,
      [](uint8_t** buffer, size_t* size, size_t* most, v2::RequestInfo*) {
        on_buffer_request(buffer, size, most);
      },
      [](uint8_t* buffer, size_t size, size_t used, v2::CompletionInfo* info) {
        seen.own_layouts = static_cast<long>(info->layout_count);
        on_buffer(nullptr, 0, buffer, size, used);
      }));
}

void turn_kinds(bool on) {
  for (const CUpti_ActivityKind kind : {kernel_kind, CUPTI_ACTIVITY_KIND_DRIVER}) {
    if (is_per_subscriber) {
      CU((on ? V2(enable, cuptiActivityEnable_v2) : V2(disable, cuptiActivityDisable_v2))(subscriber, kind,
                                                                                          nullptr));
    } else {
      CU((on ? CUPTI(cuptiActivityEnable) : CUPTI(cuptiActivityDisable))(kind));
    }
  }
}

void on_callback(void* user_data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  REQUIRE(user_data == &seen);
  if (domain == kStateDomain) return show("error", *static_cast<const CUptiResult*>(data));
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
    ++seen.unwanted_callbacks;
    return;
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const uint64_t note = uint64_t{call.correlationId} * 7 + 1;
  if (call.callbackSite == CUPTI_API_ENTER) {
    ++seen.entries;
    *call.correlationData = note;
  } else {
    seen.exits += *call.correlationData == note;
  }
}

void show_and_clear(const char* what, std::atomic<long>& value) { show(what, value.exchange(0)); }

}  // namespace

extern "C" {

void guest_open(const char* path) {
  library = dlopen(path, RTLD_NOW);
  REQUIRE(library != nullptr);
}

void guest_subscribe(const char*) {
  CUpti_SubscriberHandle handle = nullptr;
  const CUptiResult status = CUPTI(cuptiSubscribe)(&handle, on_callback, &seen);
  if (status == CUPTI_SUCCESS) subscriber = handle;
  show("subscribe", status);
}

// As XLA does from CUPTI 13.3 on.
void guest_subscribe_v2(const char*) {
  v2::SubscriberOptions options{.allows_others = 1};
  is_per_subscriber = true;
  show("subscribe", V2(subscribe, cuptiSubscribe_v2)(&subscriber, on_callback, &seen, &options));
}

void guest_ask_for_own_layouts(const char*) {
  uint8_t on = 1;
  size_t size = sizeof on;
  CU(V2(set_attribute, cuptiActivitySetAttribute_v2)(subscriber, v2::kOwnLayouts, &size, &on));
}

// NUMBER: of an attribute that is one byte.
void guest_ask(const char* attribute) {
  uint8_t value = 99;
  size_t size = sizeof value;
  const auto which = static_cast<int>(std::strtol(attribute, nullptr, 10));
  CU(V2(get_attribute, cuptiActivityGetAttribute_v2)(subscriber, which, &size, &value));
  show("answer", value);
}

void guest_watch_errors(const char*) { CU(CUPTI(cuptiEnableDomain)(1, subscriber, kStateDomain)); }

// As Proton does for PC sampling.
void guest_serialize(const char*) { kernel_kind = CUPTI_ACTIVITY_KIND_KERNEL; }
void guest_try_sampling(const char*) {
  show("sampling", CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_PC_SAMPLING));
  CU(CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_PC_SAMPLING));
}

// 1 or 0.
void guest_buffers_per_thread(const char* on) {
  const auto attribute = static_cast<CUpti_ActivityAttribute>(v2::kPerThreadBuffers);
  uint8_t value = *on == '1';
  size_t size = sizeof value;
  CU(CUPTI(cuptiActivitySetAttribute)(attribute, &size, &value));
  value = 2;
  CU(CUPTI(cuptiActivityGetAttribute)(attribute, &size, &value));
  show("per thread", value);
}

void guest_unset(const char* variable) { unsetenv(variable); }
void guest_show(const char* variable) { std::puts(std::getenv(variable) ?: "unset"); }

// COUNT: waits for so many kernels to come with no flush.
void guest_await(const char* kernels) {
  while (seen.kernels < std::strtol(kernels, nullptr, 10)) usleep(1000);
}

void guest_unsubscribe(const char*) { CU(CUPTI(cuptiUnsubscribe)(subscriber)); }
void guest_finalize(const char*) { CU(CUPTI(cuptiFinalize)()); }

// 1 or 0.
void guest_watch_launches(const char* on) {
  const auto domain = CUPTI_CB_DOMAIN_DRIVER_API;
  uint32_t state = 2;
  CU(CUPTI(cuptiEnableCallback)(*on == '1', subscriber, domain, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  CU(CUPTI(cuptiGetCallbackState)(&state, subscriber, domain, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  REQUIRE(state == (*on == '1'));
}

void guest_watch_nothing(const char*) {
  CU(CUPTI(cuptiEnableDomain)(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  CU(CUPTI(cuptiEnableAllDomains)(0, subscriber));
}

void guest_show_callbacks(const char*) {
  show_and_clear("entries", seen.entries);
  show_and_clear("exits", seen.exits);
  show_and_clear("unwanted callbacks", seen.unwanted_callbacks);
}

void guest_clock(const char* rate) {
  ticks_per_nanosecond = std::strtoul(rate, nullptr, 10);
  CU(CUPTI(cuptiActivityRegisterTimestampCallback)(own_clock));
}

void guest_start(const char*) {
  period_start = own_clock();
  usleep(kMargin);
  uint64_t stamp = 0;
  CU(CUPTI(cuptiGetTimestamp)(&stamp));
  seen.outside_period += stamp < period_start || stamp > own_clock() + kMargin * 1000;
  register_buffers();
  turn_kinds(true);
}

// As torch.profiler does, it disables the kinds before it collects their last records.
void guest_stop(const char*) {
  usleep(kMargin);
  turn_kinds(false);
  flushing = true;
  CU(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  flushing = false;
  show_and_clear("kernels", seen.kernels);
  show_and_clear("kernel ticks", seen.kernel_ticks);
  show_and_clear("calls", seen.calls);
  show_and_clear("other records", seen.others);
  show_and_clear("outside period", seen.outside_period);
  show_and_clear("early buffers", seen.early_buffers);
  show_and_clear("buffers out", seen.buffers_out);
  show_and_clear("own layouts", seen.own_layouts);
}

void guest_misbehave(const char*) {
  const auto unknown = static_cast<CUpti_CallbackId>(100'000);
  show("no handle", CUPTI(cuptiSubscribe)(nullptr, on_callback, nullptr));
  show("not subscribed", CUPTI(cuptiUnsubscribe)(nullptr));
  show("unknown callback", CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, unknown));
  show("no buffers", CUPTI(cuptiActivityRegisterCallbacks)(nullptr, nullptr));
  show("no clock", CUPTI(cuptiActivityRegisterTimestampCallback)(nullptr));
  show("no timestamp", CUPTI(cuptiGetTimestamp)(nullptr));
  show("unknown kind", CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_FORCE_INT));
}

}  // extern "C"
