// The CUPTI functions that we replace, so that the program's own profiler can share it with us.
#include "cuda/guest/cupti_exports.hpp"

#include <utility>

#include "core/basics/per_thread.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/linking/dlsym_hook.hpp"
#include "core/process/process.hpp"
#include "core/session.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/recorder.hpp"
#include "nvtx/backend.hpp"
#include "settings/cupti_search.hpp"

namespace clprof::shim::cuda {
namespace {

// Until CUDA starts, a guest is served through the hub too, so that the recorder can join it later.
bool is_shared(const Cupti& cupti) {
  ensure_loaded();
  if (hub::bound() == &cupti) return true;
  const bool may_record = mode() == Mode::waiting && environment("CLPROF_CUPTI") != settings::kNoCupti;
  if (may_record && hub::bind(cupti)) return true;
  if (mode() != Mode::cupti) return false;
  guarded(
      [&] { give_way("the program uses its own copy of CUPTI; set CLPROF_CUPTI=" + cupti.path(), false); });
  return false;
}

template <class Argument>
Argument as_forwarded(Argument argument) {
  if constexpr (std::is_same_v<Argument, Subscriber>) return guest::current_handle(argument);
  return argument;
}

template <auto kShared, auto kReal>
struct Serve {
  static constexpr bool kEndsSubscription = std::is_invocable_v<decltype(kShared), Subscriber>;

  const Cupti* cupti;

  CUptiResult operator()(auto... arguments) const {
    if (!cupti) return CUPTI_ERROR_NOT_INITIALIZED;
    const auto& real = cupti->*kReal;
    const CUptiResult result =
        real.address() && is_shared(*cupti) ? kShared(arguments...) : real(as_forwarded(arguments)...);
    if constexpr (kEndsSubscription) {
      if (((as_forwarded(arguments) != arguments) && ...)) guest::forget_move();
      guarded(nvtx::offer_injection);  // Proton has just unset the variable
    }
    return result;
  }
};
#define CLPROF_SERVE(function, cupti) \
  Serve<guest::function, &Cupti::function> { cupti }

// The copy that the caller would have reached without us. Its last answer is kept, as some calls are
// frequent.
const Cupti* cupti_of(const void* caller) {
  struct LastAnswer {
    const void* caller = nullptr;
    const Cupti* cupti = nullptr;
  };
  const Cupti* found = nullptr;
  guarded([&] {
    LastAnswer& last = PerThread<LastAnswer>::get();
    if (last.caller != caller || !last.cupti) {
      const void* const global = find_next(kInEveryCupti);
      last = {caller, Cupti::at(global ? global : find_private(caller, kInEveryCupti))};
    }
    found = last.cupti;
  });
  return found;
}

// For dlsym, which gives a bare pointer: one set of functions for each copy of CUPTI.
constexpr size_t kMaxOpened = 3;
constinit std::array<std::atomic<const Cupti*>, kMaxOpened> opened{};

template <size_t kCopy>
void* opened_function(std::string_view name) {
#define X(function, parameters, arguments) \
  if (name == #function)                   \
    return reinterpret_cast<void*>(        \
        +[] parameters { return CLPROF_SERVE(function, opened[kCopy]) arguments; });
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

void* replacement_of(const RealFunction& real) {
  const std::string_view name = real.name;
  if (mode() == Mode::events) return real.address;
  const bool is_shareable =
      name.starts_with("cupti") && (mode() != Mode::off || hub::bound() || guest::has_moved());
  return is_shareable ? shared_function(real.address, real.name) : real.address;
}

}  // namespace

Dlsym claim_dlsym(void* handle, const char* name, const void* caller) {
  if (name[1] != 'u') return nullptr;
  const std::string_view text = name;
  if (text == "cuInit" || text.starts_with("cuGetProcAddress")) {
    if (mode() == Mode::waiting && has_emptied_environment()) guarded(offer_injection);
    report_foreign_injection();
  }
  const bool is_exported = opened_function<0>(text) || text == "cuLaunchKernel" ||
                           text == "cuLaunchKernel_ptsz" || text == "cuCtxDestroy_v2" ||
                           text == "cuDevicePrimaryCtxRelease_v2" || text == "cuDevicePrimaryCtxReset_v2";
  return is_exported ? claim_export<replacement_of>(handle, name, caller) : nullptr;
}

// Under other names, so that the types need not be exactly those of the build's headers.
#pragma GCC visibility push(default)
#define X(function, parameters, arguments)                                          \
  CUptiResult exported_##function parameters asm(#function);                        \
  CUptiResult exported_##function parameters {                                      \
    return CLPROF_SERVE(function, cupti_of(__builtin_return_address(0))) arguments; \
  }
CLPROF_SHARED_FUNCTIONS(X)
#undef X
#pragma GCC visibility pop

}  // namespace clprof::shim::cuda
