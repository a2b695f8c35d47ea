// The CUPTI functions that we replace. Their types are spelled out, since the build's headers may lack some.
#pragma once

#include "cuda/record_layout.hpp"

namespace clprof::shim::cuda {

using Subscriber = CUpti_SubscriberHandle;
using Domain = CUpti_CallbackDomain;
using ExternalKind = CUpti_ExternalCorrelationKind;

// The per-subscriber calls of CUPTI 13.2 and later take these. Each begins with its size, and may grow.
struct SubscriberOptions {
  size_t size;
  const char* name;
  char* holder;
  size_t holder_size;
  uint8_t allows_others;
};
struct KindOptions {
  size_t size;
  std::array<size_t, 3> field_selection;
  const void* filter;
};
struct RequestInfo {
  size_t size = sizeof(RequestInfo);
};
struct CompletionInfo {
  size_t size = sizeof(CompletionInfo);
  uint64_t thread = 0;
  const void* layouts = nullptr;
  size_t layout_count = 0;
};
using RequestBuffer = void (*)(uint8_t** buffer, size_t* size, size_t* most_records, RequestInfo* info);
using ReturnBuffer = void (*)(uint8_t* buffer, size_t size, size_t used, CompletionInfo* info);

// Values of CUpti_ActivityAttribute. Those after `kLastGlobal` can be set only for one subscriber.
namespace attribute {
inline constexpr int kZeroedBuffers = 5, kPerThreadBuffers = 9, kLastGlobal = 10;
inline constexpr int kOwnLayouts = 11, kSubscribers = 12, kThreadIdType = 21, kClock = 22, kLastKnown = 23;
}  // namespace attribute

// X(function, parameters, arguments)
// clang-format off
#define CLPROF_SHARED_FUNCTIONS(X) \
  X(cuptiSubscribe, (Subscriber* a, CUpti_CallbackFunc b, void* c), (a, b, c)) \
  X(cuptiUnsubscribe, (Subscriber a), (a)) \
  X(cuptiFinalize, (), ()) \
  X(cuptiEnableCallback, (uint32_t a, Subscriber b, Domain c, CUpti_CallbackId d), (a, b, c, d)) \
  X(cuptiEnableDomain, (uint32_t a, Subscriber b, Domain c), (a, b, c)) \
  X(cuptiEnableAllDomains, (uint32_t a, Subscriber b), (a, b)) \
  X(cuptiGetCallbackState, (uint32_t* a, Subscriber b, Domain c, CUpti_CallbackId d), (a, b, c, d)) \
  X(cuptiGetTimestamp, (uint64_t* a), (a)) \
  X(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b), (a, b)) \
  X(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc a), (a)) \
  X(cuptiActivityEnable, (CUpti_ActivityKind a), (a)) \
  X(cuptiActivityDisable, (CUpti_ActivityKind a), (a)) \
  X(cuptiActivityFlushAll, (uint32_t a), (a)) \
  X(cuptiActivitySetAttribute, (int a, size_t* b, void* c), (a, b, c)) \
  X(cuptiActivityGetAttribute, (int a, size_t* b, void* c), (a, b, c)) \
  X(cuptiSubscribe_v2, (Subscriber* a, CUpti_CallbackFunc b, void* c, SubscriberOptions* d), (a, b, c, d)) \
  X(cuptiGetTimestamp_v2, (Subscriber a, uint64_t* b), (a, b)) \
  X(cuptiGetEnabledCallbacks, (Subscriber a, Domain b, CUpti_CallbackId* c, uint32_t* d, uint32_t* e), (a, b, c, d, e)) \
  X(cuptiActivityGetEnabledKinds, (Subscriber a, CUpti_ActivityKind* b, uint32_t* c, uint32_t* d), (a, b, c, d)) \
  X(cuptiActivityRegisterCallbacks_v2, (Subscriber a, RequestBuffer b, ReturnBuffer c), (a, b, c)) \
  X(cuptiActivityEnable_v2, (Subscriber a, CUpti_ActivityKind b, KindOptions* c), (a, b, c)) \
  X(cuptiActivityEnableAndDump_v2, (Subscriber a, CUpti_ActivityKind b, KindOptions* c), (a, b, c)) \
  X(cuptiActivityDisable_v2, (Subscriber a, CUpti_ActivityKind b, KindOptions* c), (a, b, c)) \
  X(cuptiActivityEnableDriverApi_v2, (Subscriber a, CUpti_CallbackId b, uint8_t c), (a, b, c)) \
  X(cuptiActivityEnableRuntimeApi_v2, (Subscriber a, CUpti_CallbackId b, uint8_t c), (a, b, c)) \
  X(cuptiActivitySetAttribute_v2, (Subscriber a, int b, size_t* c, void* d), (a, b, c, d)) \
  X(cuptiActivityGetAttribute_v2, (Subscriber a, int b, size_t* c, void* d), (a, b, c, d)) \
  X(cuptiActivityGetNextRecord_v2, (Subscriber a, uint8_t* b, size_t c, CUpti_Activity** d), (a, b, c, d)) \
  X(cuptiActivityGetNumDroppedRecords_v2, (Subscriber a, CUcontext b, uint32_t c, size_t* d), (a, b, c, d)) \
  X(cuptiActivityPushExternalCorrelationId_v2, (Subscriber a, ExternalKind b, uint64_t c), (a, b, c)) \
  X(cuptiActivityPopExternalCorrelationId_v2, (Subscriber a, ExternalKind b, uint64_t* c), (a, b, c))
// clang-format on

}  // namespace clprof::shim::cuda
