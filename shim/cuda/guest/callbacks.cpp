// The guest's subscription. It gets the hub's own handle, so that functions we do not replace accept it.
#include "cuda/guest/guest.hpp"
#include "cuda/hub.hpp"

namespace clprof::shim::cuda::guest {
namespace {

using hub::CallbackSet;

constinit std::atomic<CUpti_SubscriberHandle> subscriber = nullptr;
constinit std::atomic<CUpti_CallbackFunc> callback = nullptr;
constinit std::atomic<void*> callback_data = nullptr;
constinit CallbackSet wanted;
constinit std::atomic<bool> is_one_of_several = false;
constinit std::atomic<Subscriber> moved_from = nullptr, moved_to = nullptr;

bool is_shared(CUpti_CallbackDomain domain) {
  return hub::is_recording() && (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RESOURCE ||
                                 domain == kStateDomain);
}

// A domain that the recorder uses is turned off id by id, so that the recorder's stay on throughout.
CUptiResult set_domain(CUpti_CallbackDomain domain, bool enable) {
  const Cupti& cupti = *hub::bound();
  const bool id_by_id = !enable && is_shared(domain);
  const CUptiResult result = id_by_id ? CUPTI_SUCCESS : cupti.cuptiEnableDomain(enable, subscriber, domain);
  for (CUpti_CallbackId id = 0; result == CUPTI_SUCCESS && id < CallbackSet::kIds; ++id) {
    if (id_by_id && wants(domain, id) && !hub::recorder_wants(domain, id))
      cupti.cuptiEnableCallback(0, subscriber, domain, id);
    wanted.set(domain, id, enable);
  }
  return result;
}

void each_domain(auto&& visit) {
  for (uint32_t domain = 1; domain < CallbackSet::kDomains; ++domain)
    visit(static_cast<CUpti_CallbackDomain>(domain));
}

bool has_any(CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 0; id < CallbackSet::kIds; ++id) {
    if (wants(domain, id)) return true;
  }
  return false;
}

void disable_all() {
  each_domain([](CUpti_CallbackDomain domain) {
    if (has_any(domain)) set_domain(domain, false);
  });
}

}  // namespace

bool is_subscribed() { return subscriber; }

bool is_guest(Subscriber handle) { return handle && handle == subscriber; }

void allow_others() { is_one_of_several = true; }
bool allows_others() { return is_one_of_several; }

Subscriber move_subscription() {
  const Cupti& cupti = *hub::bound();
  hub::release();
  Subscriber old = subscriber.exchange(nullptr), own = nullptr;
  if (!old) return nullptr;
  SubscriberOptions options{.size = sizeof options, .allows_others = 1};
  is_one_of_several ? cupti.cuptiSubscribe_v2(&own, callback, callback_data, &options)
                    : cupti.cuptiSubscribe(&own, callback, callback_data);
  each_domain([&](CUpti_CallbackDomain domain) {
    for (CUpti_CallbackId id = 0; id < CallbackSet::kIds; ++id) {
      if (wants(domain, id)) cupti.cuptiEnableCallback(1, own, domain, id);
    }
  });
  moved_to = own;
  moved_from = old;
  return own;
}

bool has_moved() { return moved_from; }
Subscriber current_handle(Subscriber handle) {
  return handle && handle == moved_from ? moved_to.load() : handle;
}
void forget_move() { moved_from = nullptr; }

bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id) { return wanted.contains(domain, id); }

void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (const CUpti_CallbackFunc function = callback; function && wants(domain, id))
    function(callback_data, domain, id, data);
}

void on_fatal_error(const StateNotice& notice) {
  on_callback(kStateDomain, kFatalError, &notice);
  wanted.clear();
  forget_callbacks();
}

void forget_callbacks() {
  if (is_subscribed() && hub::bound()) disable_all();
  callback = nullptr;
  subscriber = nullptr;
  is_one_of_several = false;
  forget_settings();
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* data) {
  if (!handle) return CUPTI_ERROR_INVALID_PARAMETER;
  if (is_subscribed()) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  const CUptiResult result = hub::subscribe(handle);
  if (result != CUPTI_SUCCESS) return result;
  callback_data = data;
  callback = function;
  subscriber = *handle;
  return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  forget_callbacks();
  return hub::is_recording() ? CUPTI_SUCCESS : hub::unsubscribe();
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  const bool stays_on = !enable && hub::recorder_wants(domain, id);
  const CUptiResult result =
      stays_on ? CUPTI_SUCCESS : hub::bound()->cuptiEnableCallback(enable, handle, domain, id);
  if (result == CUPTI_SUCCESS) wanted.set(domain, id, enable);
  return result;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  return is_guest(handle) ? set_domain(domain, enable) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle) {
  if (!is_guest(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  if (!enable) return disable_all(), CUPTI_SUCCESS;
  const CUptiResult result = hub::bound()->cuptiEnableAllDomains(enable, handle);
  if (result == CUPTI_SUCCESS) each_domain([](CUpti_CallbackDomain domain) { set_domain(domain, true); });
  return result;
}

CUptiResult cuptiGetCallbackState(uint32_t* enabled, CUpti_SubscriberHandle handle,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const CUptiResult result = hub::bound()->cuptiGetCallbackState(enabled, handle, domain, id);
  if (result == CUPTI_SUCCESS) *enabled = wants(domain, id);
  return result;
}

}  // namespace clprof::shim::cuda::guest
