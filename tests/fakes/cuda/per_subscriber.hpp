// CUPTI 13.5's per-subscriber calls, which the headers of the build may lack. They get names of our own, so
// as not to clash with headers that have them.
#pragma once

#include <cupti_activity.h>

namespace fake_cuda::v2 {

using Subscriber = CUpti_SubscriberHandle;

struct SubscriberOptions {
  size_t size = sizeof(SubscriberOptions);
  const char* name = nullptr;
  char* holder = nullptr;
  size_t holder_size = 0;
  uint8_t allows_others = 0;
};

struct RequestInfo {
  size_t size = sizeof(RequestInfo);
};
struct CompletionInfo {
  size_t size = sizeof(CompletionInfo);
  uint64_t thread = 0;
  const void* layouts = nullptr;  // only with records of the subscriber's own layout
  size_t layout_count = 0;
};
using Request = void (*)(uint8_t** buffer, size_t* size, size_t* most_records, RequestInfo* info);
using Complete = void (*)(uint8_t* buffer, size_t size, size_t used, CompletionInfo* info);

inline constexpr int kPerThreadBuffers = 9, kOwnLayouts = 11, kSubscribers = 12, kThreadIdType = 21,
                     kClock = 22;

CUptiResult subscribe(Subscriber*, CUpti_CallbackFunc, void*, SubscriberOptions*) asm("cuptiSubscribe_v2");
CUptiResult timestamp(Subscriber, uint64_t*) asm("cuptiGetTimestamp_v2");
CUptiResult register_buffers(Subscriber, Request, Complete) asm("cuptiActivityRegisterCallbacks_v2");
CUptiResult enable(Subscriber, CUpti_ActivityKind, void* config) asm("cuptiActivityEnable_v2");
CUptiResult disable(Subscriber, CUpti_ActivityKind, void* config) asm("cuptiActivityDisable_v2");
CUptiResult set_attribute(Subscriber, int, size_t*, void*) asm("cuptiActivitySetAttribute_v2");
CUptiResult get_attribute(Subscriber, int, size_t*, void*) asm("cuptiActivityGetAttribute_v2");
CUptiResult next_record(Subscriber, uint8_t*, size_t, CUpti_Activity**) asm("cuptiActivityGetNextRecord_v2");
CUptiResult push_id(Subscriber, CUpti_ExternalCorrelationKind,
                    uint64_t) asm("cuptiActivityPushExternalCorrelationId_v2");
CUptiResult pop_id(Subscriber, CUpti_ExternalCorrelationKind,
                   uint64_t*) asm("cuptiActivityPopExternalCorrelationId_v2");

}  // namespace fake_cuda::v2
