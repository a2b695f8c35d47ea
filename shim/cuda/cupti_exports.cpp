// The CUPTI functions that we replace, so that the program's own profiler can share it with us.
#include "cuda/cupti_exports.hpp"

#include <utility>

#include "core/dlsym_hook.hpp"
#include "core/lifecycle.hpp"
#include "core/process.hpp"
#include "core/session.hpp"
#include "cuda/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/recorder.hpp"
#include "settings/cupti_search.hpp"

// X(function, parameters, arguments)
// clang-format off
#define CLPROF_SHARED_FUNCTIONS(X) \
  X(cuptiSubscribe, (CUpti_SubscriberHandle* a, CUpti_CallbackFunc b, void* c), (a, b, c)) \
  X(cuptiSubscribe_v2, (CUpti_SubscriberHandle* a, CUpti_CallbackFunc b, void* c, SubscriberOptions d), (a, b, c, d)) \
  X(cuptiUnsubscribe, (CUpti_SubscriberHandle a), (a)) \
  X(cuptiFinalize, (), ()) \
  X(cuptiEnableCallback, (uint32_t a, CUpti_SubscriberHandle b, CUpti_CallbackDomain c, CUpti_CallbackId d), (a, b, c, d)) \
  X(cuptiEnableDomain, (uint32_t a, CUpti_SubscriberHandle b, CUpti_CallbackDomain c), (a, b, c)) \
  X(cuptiEnableAllDomains, (uint32_t a, CUpti_SubscriberHandle b), (a, b)) \
  X(cuptiGetCallbackState, (uint32_t* a, CUpti_SubscriberHandle b, CUpti_CallbackDomain c, CUpti_CallbackId d), (a, b, c, d)) \
  X(cuptiGetTimestamp, (uint64_t* a), (a)) \
  X(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b), (a, b)) \
  X(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc a), (a)) \
  X(cuptiActivityEnable, (CUpti_ActivityKind a), (a)) \
  X(cuptiActivityDisable, (CUpti_ActivityKind a), (a)) \
  X(cuptiActivityFlushAll, (uint32_t a), (a))
// clang-format on

#if CUDA_VERSION >= 13000
using SubscriberOptions = CUpti_SubscriberParams*;
#else
using SubscriberOptions = void*;
#endif

namespace clprof::shim::cuda {
namespace {

// Until CUDA starts, a guest is served through the hub too, so that the recorder can join it later.
bool is_shared(const Cupti& cupti) {
  ensure_loaded();
  if (hub::bound() == &cupti) return true;
  const bool may_record = mode() == Mode::waiting && environment("CLPROF_CUPTI") != settings::kNoCupti;
  if (may_record && hub::bind(cupti)) return true;
  guarded([&] { give_way("the program uses its own copy of CUPTI; set CLPROF_CUPTI=" + cupti.path()); });
  return false;
}

template <class Shared, class Forward>
CUptiResult serve(const Cupti* cupti, Shared&& shared, Forward&& forward) {
  if (!cupti) return CUPTI_ERROR_NOT_INITIALIZED;
  return is_shared(*cupti) ? shared() : forward(*cupti);
}

// The copy that the caller would have reached without us. Its last answer is kept, as some calls are
// frequent.
const Cupti* cupti_of(const void* caller) {
  static constinit thread_local std::pair<const void*, const Cupti*> last{};
  if (last.first == caller && last.second) return last.second;
  last = {caller, nullptr};
  guarded([&] {
    const void* const global = find_next(kInEveryCupti);
    last.second = Cupti::at(global ? global : find_private(caller, kInEveryCupti));
    dlerror();
  });
  return last.second;
}

// For dlsym, which gives a bare pointer: one set of functions for each copy of CUPTI.
constexpr size_t kMaxOpened = 3;
constinit std::array<std::atomic<const Cupti*>, kMaxOpened> opened{};

template <size_t kCopy>
void* opened_function(std::string_view name) {
#define X(function, parameters, arguments)                               \
  if (name == #function) {                                               \
    return reinterpret_cast<void*>(+[] parameters {                      \
      return serve(                                                      \
          opened[kCopy], [&] { return guest::function arguments; },      \
          [&](const Cupti& cupti) { return cupti.function arguments; }); \
    });                                                                  \
  }
  CLPROF_SHARED_FUNCTIONS(X)
#undef X
  return nullptr;
}

void* shared_function(void* real, const char* name) {
  const Cupti* const cupti = Cupti::at(real);
  constexpr std::array kCopies{opened_function<0>, opened_function<1>, opened_function<2>};
  for (size_t copy = 0; cupti && copy < kMaxOpened; ++copy) {
    const Cupti* taken = nullptr;
    if (!opened[copy].compare_exchange_strong(taken, cupti) && taken != cupti) continue;
    if (void* const function = kCopies[copy](name)) return function;
  }
  return real;
}

// CUPTI 13.2 has a second, per-subscriber form of its activity calls, which fails beside the first.
constexpr std::string_view kUnshareable = "cuptiActivityRegisterCallbacks_v2";
constinit std::atomic<void*> unshareable_function = nullptr;

CUptiResult give_way_then_forward(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                                  uintptr_t f) {
  guarded([] { give_way("the program uses CUPTI's per-subscriber calls, which cannot be shared"); });
  return reinterpret_cast<decltype(&give_way_then_forward)>(unshareable_function.load())(a, b, c, d, e, f);
}

void* replacement_of(const RealFunction& real) {
  const std::string_view name = real.name;
  if (mode() == Mode::events) return real.address;
  if (name == kUnshareable) {
    unshareable_function = real.address;
    return reinterpret_cast<void*>(give_way_then_forward);
  }
  const bool is_shareable = name.starts_with("cupti") && (mode() != Mode::off || hub::bound());
  return is_shareable ? shared_function(real.address, real.name) : real.address;
}

}  // namespace

Dlsym claim_dlsym(void* handle, const char* name, const void* caller) {
  if (name[1] != 'u') return nullptr;
  const std::string_view text = name;
  if (text == "cuInit" || text.starts_with("cuGetProcAddress")) report_foreign_injection();
  if (text == kUnshareable)
    return handle != RTLD_NEXT && handle != RTLD_DEFAULT ? replacing_dlsym<replacement_of> : nullptr;
  const bool is_exported = opened_function<0>(text) || text == "cuLaunchKernel" ||
                           text == "cuLaunchKernel_ptsz" || text == "cuCtxDestroy_v2" ||
                           text == "cuDevicePrimaryCtxRelease_v2" || text == "cuDevicePrimaryCtxReset_v2";
  return is_exported ? claim_export<replacement_of>(handle, name, caller) : nullptr;
}

}  // namespace clprof::shim::cuda

#pragma GCC visibility push(default)
#define X(function, parameters, arguments)                                                \
  extern "C" CUptiResult function parameters {                                            \
    using namespace clprof::shim::cuda;                                                   \
    return serve(                                                                         \
        cupti_of(__builtin_return_address(0)), [&] { return guest::function arguments; }, \
        [&](const Cupti& cupti) { return cupti.function arguments; });                    \
  }
CLPROF_SHARED_FUNCTIONS(X)
#undef X
#pragma GCC visibility pop
