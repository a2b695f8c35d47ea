// The per-subscriber calls. They fail once the global ones have been given buffers, until cuptiFinalize.
#include "cupti.hpp"
#include "per_subscriber.hpp"

namespace fake_cuda::v2 {
namespace {

std::atomic<Request> request = nullptr;
std::atomic<Complete> complete = nullptr;
std::atomic<bool> has_own_layouts = false, allows_others = false;

void on_request(uint8_t** buffer, size_t* size, size_t* most_records) {
  RequestInfo info;
  request.load()(buffer, size, most_records, &info);
}

void on_complete(CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t used) {
  CompletionInfo info{.layout_count = has_own_layouts ? 1U : 0U};
  complete.load()(buffer, size, used, &info);
}

bool global_calls_are_in_use() { return cupti().activity.has_buffers() && !request; }

CUptiResult check(Subscriber subscriber) {
  if (!is_subscriber(subscriber)) return CUPTI_ERROR_INVALID_PARAMETER;
  return global_calls_are_in_use() ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
}

}  // namespace

CUptiResult subscribe(Subscriber* handle, CUpti_CallbackFunc callback, void* data,
                      SubscriberOptions* options) {
  if (options && options->allows_others && global_calls_are_in_use())
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  allows_others = options && options->allows_others;
  return cuptiSubscribe(handle, callback, data);
}

CUptiResult timestamp(Subscriber subscriber, uint64_t* time) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiGetTimestamp(time);
}

CUptiResult register_buffers(Subscriber subscriber, Request to_request, Complete to_complete) {
  if (!to_request || !to_complete) return CUPTI_ERROR_INVALID_PARAMETER;
  if (const CUptiResult result = check(subscriber)) return result;
  request = to_request;
  complete = to_complete;
  return cuptiActivityRegisterCallbacks(on_request, on_complete);
}

CUptiResult enable(Subscriber subscriber, CUpti_ActivityKind kind, void*) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiActivityEnable(kind);
}

CUptiResult disable(Subscriber subscriber, CUpti_ActivityKind kind, void*) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiActivityDisable(kind);
}

CUptiResult set_attribute(Subscriber subscriber, int attribute, size_t* size, void* value) {
  if (const CUptiResult result = subscriber ? check(subscriber) : CUPTI_SUCCESS) return result;
  if (attribute == kOwnLayouts) has_own_layouts = *static_cast<uint8_t*>(value) != 0;
  if (attribute == kClock)
    return cuptiActivityRegisterTimestampCallback(*static_cast<CUpti_TimestampCallbackFunc*>(value));
  return cuptiActivitySetAttribute(static_cast<CUpti_ActivityAttribute>(attribute), size, value);
}

CUptiResult get_attribute(Subscriber, int attribute, size_t* size, void* value) {
  constexpr uint8_t kUndecided = 2;
  if (attribute != kSubscribers && attribute != kOwnLayouts)
    return cuptiActivityGetAttribute(static_cast<CUpti_ActivityAttribute>(attribute), size, value);
  *static_cast<uint8_t*>(value) = attribute == kOwnLayouts ? has_own_layouts.load()
                                  : cupti().subscriber     ? allows_others.load()
                                                           : kUndecided;
  return CUPTI_SUCCESS;
}

CUptiResult next_record(Subscriber subscriber, uint8_t* buffer, size_t used, CUpti_Activity** record) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiActivityGetNextRecord(buffer, used, record);
}

CUptiResult push_id(Subscriber subscriber, CUpti_ExternalCorrelationKind kind, uint64_t id) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiActivityPushExternalCorrelationId(kind, id);
}

CUptiResult pop_id(Subscriber subscriber, CUpti_ExternalCorrelationKind kind, uint64_t* id) {
  if (const CUptiResult result = check(subscriber)) return result;
  return cuptiActivityPopExternalCorrelationId(kind, id);
}

}  // namespace fake_cuda::v2

extern "C" CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) { return CUPTI_SUCCESS; }
