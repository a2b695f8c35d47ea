// The per-subscriber calls of CUPTI 13.2 and later, which end in _v2. CUPTI refuses them beside the global
// calls that the hub makes, so each is served by its global twin. Where there is none, CUPTI is left to the
// guest.
#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/session.hpp"
#include "cuda/guest/buffers.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/recorder.hpp"

namespace clprof::shim::cuda::guest {
namespace {

// What the guest has set up in this subscription, as the real calls that would do it again.
using Setting = std::function<void(const Cupti&, Subscriber)>;
CLPROF_PER_PROCESS Lazy<Guarded<std::vector<Setting>>> settings;

// What it has set the attributes after the global ones to. All are zero by default.
constinit std::array<std::atomic<uint64_t>, attribute::kLastKnown + 1> own_attributes{};

constinit std::atomic<RequestBuffer> request_buffer = nullptr;
constinit std::atomic<ReturnBuffer> return_buffer = nullptr;

std::vector<Setting> take_settings() {
  auto& [mutex, all] = settings.get();
  const std::lock_guard lock(mutex);
  return std::exchange(all, {});
}

template <class Repeat>
CUptiResult keep_if_done(CUptiResult result, Repeat&& repeat) {
  guarded([&] {
    auto& [mutex, all] = settings.get();
    const std::lock_guard lock(mutex);
    if (result == CUPTI_SUCCESS) all.emplace_back(std::forward<Repeat>(repeat));
  });
  return result;
}

// Returns CUPTI, in the state that it would have with the guest alone.
const Cupti& leave_to_guest() {
  const Cupti& cupti = *hub::bound();
  guarded([&] {
    give_way("the program uses CUPTI's per-subscriber calls in a way that cannot be shared", true);
    buffers::set_callbacks(nullptr, nullptr);
    Subscriber own = move_subscription();
    for (const Setting& setting : take_settings()) setting(cupti, own);
  });
  return cupti;
}

bool has_filter(const KindOptions* options) {
  return options && options->size >= sizeof *options && options->filter;
}

}  // namespace

void forget_settings() {
  guarded(take_settings);
  std::ranges::fill(own_attributes, 0);
}

CUptiResult cuptiSubscribe_v2(Subscriber* handle, CUpti_CallbackFunc callback, void* data,
                              SubscriberOptions* options) {
  const bool is_sociable =
      options && options->size > offsetof(SubscriberOptions, allows_others) && options->allows_others != 0;
  if (is_sociable && allows_others())
    return leave_to_guest().cuptiSubscribe_v2(handle, callback, data, options);
  const CUptiResult result = guest::cuptiSubscribe(handle, callback, data);
  if (result == CUPTI_SUCCESS && is_sociable) allow_others();
  return result;
}

CUptiResult cuptiGetTimestamp_v2(Subscriber handle, uint64_t* time) {
  return is_guest(handle) ? guest::cuptiGetTimestamp(time) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks_v2(Subscriber handle, RequestBuffer request,
                                              ReturnBuffer complete) {
  if (!is_guest(handle) || !request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  guarded(buffers::return_all);
  request_buffer = request;
  return_buffer = complete;
  const CUptiResult result = guest::cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* size, size_t* most_records) {
        RequestInfo info;
        request_buffer.load()(buffer, size, most_records, &info);
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t used) {
        CompletionInfo info;
        return_buffer.load()(buffer, size, used, &info);
      });
  return keep_if_done(result, [=](const Cupti& cupti, Subscriber own) {
    cupti.cuptiActivityRegisterCallbacks_v2(own, request, complete);
  });
}

CUptiResult cuptiActivityEnable_v2(Subscriber handle, CUpti_ActivityKind kind, KindOptions* options) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  if (has_filter(options))
    return leave_to_guest().cuptiActivityEnable_v2(current_handle(handle), kind, options);
  return keep_if_done(guest::cuptiActivityEnable(kind), [=](const Cupti& cupti, Subscriber own) {
    cupti.cuptiActivityEnable_v2(own, kind, nullptr);
  });
}

CUptiResult cuptiActivityDisable_v2(Subscriber handle, CUpti_ActivityKind kind, KindOptions*) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  return keep_if_done(guest::cuptiActivityDisable(kind), [=](const Cupti& cupti, Subscriber own) {
    cupti.cuptiActivityDisable_v2(own, kind, nullptr);
  });
}

CUptiResult cuptiActivityEnableAndDump_v2(Subscriber handle, CUpti_ActivityKind kind, KindOptions* options) {
  return leave_to_guest().cuptiActivityEnableAndDump_v2(current_handle(handle), kind, options);
}

CUptiResult cuptiActivityEnableDriverApi_v2(Subscriber handle, CUpti_CallbackId id, uint8_t enable) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  return keep_if_done(
      hub::bound()->cuptiActivityEnableDriverApi(id, enable),
      [=](const Cupti& cupti, Subscriber own) { cupti.cuptiActivityEnableDriverApi_v2(own, id, enable); });
}

CUptiResult cuptiActivityEnableRuntimeApi_v2(Subscriber handle, CUpti_CallbackId id, uint8_t enable) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  return keep_if_done(
      hub::bound()->cuptiActivityEnableRuntimeApi(id, enable),
      [=](const Cupti& cupti, Subscriber own) { cupti.cuptiActivityEnableRuntimeApi_v2(own, id, enable); });
}

CUptiResult cuptiActivitySetAttribute_v2(Subscriber handle, int which, size_t* size, void* value) {
  uint64_t number = 0;
  if (!size || !value) return CUPTI_ERROR_INVALID_PARAMETER;
  std::memcpy(&number, value, std::min(*size, sizeof number));
  CUptiResult result = CUPTI_SUCCESS;
  if (which <= attribute::kLastGlobal) {
    result = guest::cuptiActivitySetAttribute(which, size, value);
  } else if (which == attribute::kThreadIdType) {
    result = hub::bound()->cuptiSetThreadIdType(static_cast<CUpti_ActivityThreadIdType>(number));
  } else if (which == attribute::kClock && number != 0) {
    result =
        guest::cuptiActivityRegisterTimestampCallback(reinterpret_cast<CUpti_TimestampCallbackFunc>(number));
  } else if (which == attribute::kClock) {
    forget_clock();
  } else if (which != attribute::kOwnLayouts || number != 0) {
    return leave_to_guest().cuptiActivitySetAttribute_v2(current_handle(handle), which, size, value);
  }
  if (result == CUPTI_SUCCESS && which > attribute::kLastGlobal) own_attributes[which] = number;
  return keep_if_done(result, [=, bytes = *size](const Cupti& cupti, Subscriber own) mutable {
    cupti.cuptiActivitySetAttribute_v2(handle ? own : nullptr, which, &bytes, &number);
  });
}

// The guest hears what it would if it were alone. NVIDIA's recipe asks about other subscribers first of all.
CUptiResult cuptiActivityGetAttribute_v2(Subscriber handle, int which, size_t* size, void* value) {
  if (which <= attribute::kLastGlobal) return guest::cuptiActivityGetAttribute(which, size, value);
  if (which > attribute::kLastKnown)
    return leave_to_guest().cuptiActivityGetAttribute_v2(current_handle(handle), which, size, value);
  if (!size || !value) return CUPTI_ERROR_INVALID_PARAMETER;
  const size_t needed = which == attribute::kClock          ? sizeof(CUpti_TimestampCallbackFunc)
                        : which == attribute::kThreadIdType ? sizeof(CUpti_ActivityThreadIdType)
                                                            : sizeof(uint8_t);
  if (*size < needed) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
  constexpr uint64_t kUndecided = 2;
  const uint64_t number = which != attribute::kSubscribers ? own_attributes[which].load()
                          : is_subscribed()                ? uint64_t{allows_others()}
                                                           : kUndecided;
  std::memcpy(value, &number, *size = needed);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord_v2(Subscriber, uint8_t* buffer, size_t size, CUpti_Activity** record) {
  return hub::bound()->cuptiActivityGetNextRecord(buffer, size, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords_v2(Subscriber, CUcontext context, uint32_t stream,
                                                 size_t* count) {
  return hub::bound()->cuptiActivityGetNumDroppedRecords(context, stream, count);
}

CUptiResult cuptiActivityPushExternalCorrelationId_v2(Subscriber, ExternalKind kind, uint64_t id) {
  return hub::bound()->cuptiActivityPushExternalCorrelationId(kind, id);
}

CUptiResult cuptiActivityPopExternalCorrelationId_v2(Subscriber, ExternalKind kind, uint64_t* id) {
  return hub::bound()->cuptiActivityPopExternalCorrelationId(kind, id);
}

CUptiResult cuptiGetEnabledCallbacks(Subscriber handle, Domain domain, CUpti_CallbackId* ids, uint32_t* room,
                                     uint32_t* count) {
  return leave_to_guest().cuptiGetEnabledCallbacks(current_handle(handle), domain, ids, room, count);
}

CUptiResult cuptiActivityGetEnabledKinds(Subscriber handle, CUpti_ActivityKind* kinds, uint32_t* room,
                                         uint32_t* count) {
  return leave_to_guest().cuptiActivityGetEnabledKinds(current_handle(handle), kinds, room, count);
}

}  // namespace clprof::shim::cuda::guest
