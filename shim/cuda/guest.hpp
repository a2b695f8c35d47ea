// The program's own CUPTI client, such as torch.profiler. It is served from the hub as if it were alone.
#pragma once

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda::guest {

// In place of CUPTI's functions of the same names. The hub must be bound.
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data);
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
                              void* options);
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle);
CUptiResult cuptiFinalize();
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id);
CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain);
CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle);
CUptiResult cuptiGetCallbackState(uint32_t* enabled, CUpti_SubscriberHandle handle,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id);
CUptiResult cuptiGetTimestamp(uint64_t* time);
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete);
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock);
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind);
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind);
CUptiResult cuptiActivityFlushAll(uint32_t flags);

// From the hub.
bool is_subscribed();
bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id);
bool wants(CUpti_ActivityKind kind);
void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
void take_records(const Cupti& cupti, uint8_t* buffer, size_t size);

void forget_callbacks();
void forget_activity_after_fork();

}  // namespace clprof::shim::cuda::guest
