// The exported functions, and the one subscriber.
#include <cupti_driver_cbid.h>

#include <array>

#include "cupti.hpp"

using namespace fake_cuda;

struct CUpti_Subscriber_st {
  static constexpr size_t kDomains = 16, kIds = 1024;

  CUpti_CallbackFunc callback;
  void* user_data;
  std::atomic<bool> enabled[kDomains][kIds] = {};
};

namespace {

Cupti& the_cupti = *new Cupti;

// For each kind of id, the stack of those that this thread has pushed.
thread_local std::array<std::vector<uint64_t>, 8> external_ids;

constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);  // the headers of 11.8 lack it

CUpti_CallbackId id_count(CUpti_CallbackDomain domain) {
  if (domain == kStateDomain) return kRelease.tells_of_errors ? CUpti_Subscriber_st::kIds : 0;
  if (domain == CUPTI_CB_DOMAIN_INVALID || domain >= CUPTI_CB_DOMAIN_SIZE) return 0;
  return domain == CUPTI_CB_DOMAIN_DRIVER_API ? kRelease.driver_callbacks : CUpti_Subscriber_st::kIds;
}

// The two attributes that have an effect here.
std::atomic<bool>* switch_for(CUpti_ActivityAttribute attribute) {
  constexpr int kPerThreadBuffers = 9;  // new in CUDA 12.3
  if (attribute == kPerThreadBuffers) return &cupti().activity.has_buffers_per_thread;
  const bool is_zeroing = attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER;
  return is_zeroing ? &cupti().activity.gets_zeroed_buffers : nullptr;
}

[[gnu::destructor]] void on_unload() { the_cupti.activity.write_to_kept_buffer(); }

}  // namespace

Cupti& fake_cuda::cupti() {
  require_driver();
  return the_cupti;
}

bool fake_cuda::is_subscriber(CUpti_SubscriberHandle handle) {
  return handle && handle == cupti().subscriber;
}

void Cupti::call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_Subscriber_st* const listener = subscriber;
  if (!listener || !listener->enabled[domain][id]) return;
  const std::shared_lock lock(code_lock());
  const ForbidFlush forbid(domain != CUPTI_CB_DOMAIN_DRIVER_API && domain != CUPTI_CB_DOMAIN_RUNTIME_API);
  listener->callback(listener->user_data, domain, id, data);
}

void Cupti::fail_fatally() {
  constexpr CUpti_CallbackId kFatalError = 1;
  const struct {
    CUptiResult result;
    const char* message;
  } notice{CUPTI_ERROR_OUT_OF_MEMORY, "the stand-in has no room for a device buffer"};
  call_back(kStateDomain, kFatalError, &notice);
  cuptiFinalize();
}

void Cupti::call_begins(uint32_t correlation) {
  if (!wants(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)) return;
  for (size_t kind = 0; kind < external_ids.size(); ++kind) {
    if (external_ids[kind].empty()) continue;
    add({bytes_of(CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                                    static_cast<CUpti_ExternalCorrelationKind>(kind),
                                                    external_ids[kind].back(), correlation})});
  }
}

extern "C" {

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "an error of the stand-in CUPTI";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  const bool is_launch = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
  *name = is_launch ? "cuLaunchKernel" : "cuStandIn";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = kRelease.version;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data) {
  if (!handle) return CUPTI_ERROR_INVALID_PARAMETER;
  if (cupti().subscriber || !attach(&cupti())) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  cupti().subscriber = *handle = new CUpti_Subscriber_st{callback, user_data};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  if (!is_subscriber(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  cupti().subscriber = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  cupti().subscriber = nullptr;
  cupti().activity.reset();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (!is_subscriber(handle) || id >= id_count(domain)) return CUPTI_ERROR_INVALID_PARAMETER;
  handle->enabled[domain][id] = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  if (!is_subscriber(handle) || id_count(domain) == 0) return CUPTI_ERROR_INVALID_PARAMETER;
  for (CUpti_CallbackId id = 0; id < id_count(domain); ++id) handle->enabled[domain][id] = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle) {
  if (!is_subscriber(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  for (int domain = 1; domain < CUPTI_CB_DOMAIN_SIZE; ++domain)
    cuptiEnableDomain(on, handle, static_cast<CUpti_CallbackDomain>(domain));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t* on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                  CUpti_CallbackId id) {
  if (!on || !is_subscriber(handle) || id >= id_count(domain)) return CUPTI_ERROR_INVALID_PARAMETER;
  *on = handle->enabled[domain][id];
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  if (!time) return CUPTI_ERROR_INVALID_PARAMETER;
  *time = cupti().activity.timestamp();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t* id) {
  require_driver();
  if (context && !belongs_to(stream, context)) return CUPTI_ERROR_INVALID_STREAM;
  *id = stream_id(stream, per_thread != 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* id) {
  require_driver();
  if (!context) return CUPTI_ERROR_INVALID_CONTEXT;
  *id = device_id(context);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  require_driver();
  if (!context) return CUPTI_ERROR_INVALID_CONTEXT;
  *id = context_id(context);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  require_driver();
  if (!node) return CUPTI_ERROR_INVALID_PARAMETER;
  *id = reinterpret_cast<uintptr_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (!request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  cupti().activity.register_buffers(request, complete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (!clock) return CUPTI_ERROR_INVALID_PARAMETER;
  cupti().activity.register_clock(clock);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
    return CUPTI_ERROR_INVALID_KIND;
  if (!attach(&cupti())) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  const auto clashes = [&](CUpti_ActivityKind one, CUpti_ActivityKind other) {
    return (kind == one && cupti().wants(other)) || (kind == other && cupti().wants(one));
  };
  if (clashes(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_KERNEL) ||
      clashes(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_PC_SAMPLING))
    return CUPTI_ERROR_NOT_COMPATIBLE;
  cupti().activity.enable(kind, true);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
    return CUPTI_ERROR_INVALID_KIND;
  cupti().activity.enable(kind, false);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
  if (!size || !value) return CUPTI_ERROR_INVALID_PARAMETER;
  std::atomic<bool>* const state = switch_for(attribute);
  const bool on = *static_cast<uint8_t*>(value) != 0;
  if (state == &cupti().activity.has_buffers_per_thread && *state != on && cupti().activity.any_enabled())
    misuse("buffers for each thread were turned on or off during recording");
  if (state) *state = on;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
  if (!size || !value || !switch_for(attribute)) return CUPTI_ERROR_INVALID_PARAMETER;
  *static_cast<uint8_t*>(value) = *switch_for(attribute);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id) {
  external_ids.at(kind).push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t* id) {
  std::vector<uint64_t>& ids = external_ids.at(kind);
  if (ids.empty()) return CUPTI_ERROR_QUEUE_EMPTY;
  if (id) *id = ids.back();
  ids.pop_back();
  return CUPTI_SUCCESS;
}

// These choose among records that the stand-in never makes.
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId, uint8_t) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, uint8_t) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  if (ForbidFlush::is_forbidden) misuse("CUPTI was flushed from a callback that is not a call's");
  if (!cupti().activity.has_buffers()) return CUPTI_ERROR_INVALID_OPERATION;
  const bool forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  cupti().activity.flush(forced ? Activity::Flush::forced : Activity::Flush::finished);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  auto* next = reinterpret_cast<uint8_t*>(*record);
  next = next ? next + the_cupti.activity.size_of(kind_of(next)) : buffer;
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  const size_t size = the_cupti.activity.size_of(kind_of(next));
  if (size == 0) return CUPTI_ERROR_INVALID_KIND;
  if (next + size > buffer + used) misuse("a buffer ends inside a record");
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

// Reading the count resets it.
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* count) {
  *count = the_cupti.activity.dropped.exchange(0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
