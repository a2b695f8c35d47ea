#include "opencl/routes/routes.hpp"

#include <array>
#include <cstring>

#include "core/basics/spare_stack.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr size_t kMaxLoaders = 4;
constexpr size_t kPositions = 2;

constinit std::array<std::array<std::atomic<const Driver*>, kMaxLoaders>, kPositions> drivers{};

// The last queue query that this thread sent through our layer.
struct Passage {
  const Driver* layer;
  uintptr_t queue;
};
constinit thread_local Passage last_passage{};

void note_layer(const Driver& layer, auto queue) { last_passage = {&layer, (uintptr_t)queue}; }

template <Driver::Position kPosition, size_t kLoader>
struct Wrappers {
  static const Driver& driver() { return *drivers[static_cast<size_t>(kPosition)][kLoader]; }

  // Apart, so that letting a call through is a plain jump.
  template <auto kHook, class... Args>
  [[gnu::noinline]] static auto record(Args... args) {
    return with_room([&] { return kHook(driver(), args...); });
  }

#define X(function, count)                                                                           \
  static CLPROF_RESULT(function) function(CLPROF_PARAMS(function, count)) {                          \
    if (kPosition != Driver::Position::in_loader || forwarding != CLPROF_HOOK_ID(function)) {        \
      entry_caller = __builtin_return_address(0);                                                    \
      return record<hook::function>(CLPROF_ARGS(function, count));                                   \
    }                                                                                                \
    forwarding = 0;                                                                                  \
    if (CLPROF_HOOK_ID(function) == CLPROF_HOOK_ID(clGetCommandQueueInfo)) note_layer(driver(), a0); \
    return driver().callable().function(CLPROF_ARGS(function, count));                               \
  }
  CLPROF_OPENCL_HOOKS(X)
#undef X

  static void fill(cl_icd_dispatch& table) {
#define X(function, count) table.function = function;
    CLPROF_OPENCL_HOOKS(X)
#undef X
  }
};

template <Driver::Position kPosition>
constexpr std::array kFillers{Wrappers<kPosition, 0>::fill, Wrappers<kPosition, 1>::fill,
                              Wrappers<kPosition, 2>::fill, Wrappers<kPosition, 3>::fill};
static_assert(kFillers<Driver::Position::in_loader>.size() == kMaxLoaders);

struct Route {
  Route(const cl_icd_dispatch& next, Driver::Position position)
      : wrappers(next), driver(next, wrappers, position) {}
  cl_icd_dispatch wrappers;
  Driver driver;
};

}  // namespace

const Driver& shortest_route(const Driver& cl, cl_command_queue queue) {
  last_passage = {};
  query<cl_device_id>(cl, &Driver::clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  return last_passage.layer && last_passage.queue == reinterpret_cast<uintptr_t>(queue) ? *last_passage.layer
                                                                                        : cl;
}

void* hooked_entry(const cl_icd_dispatch& table, std::string_view name) {
#define X(function, count) \
  if (name == #function) return reinterpret_cast<void*>(table.function);
  CLPROF_OPENCL_HOOKS(X)
#undef X
  return nullptr;
}

bool is_hooked(std::string_view name) {
#define X(function, count) name == #function ||
  return CLPROF_OPENCL_HOOKS(X) false;
#undef X
}

cl_icd_dispatch resolve_table(void* (*find)(const void*, const char*), const void* context) {
  cl_icd_dispatch table{};
#define X(function, count) \
  table.function = reinterpret_cast<decltype(table.function)>(find(context, #function));
  CLPROF_OPENCL_HOOKS(X)
  CLPROF_OPENCL_HELPERS(X)
#undef X
  pin_library(reinterpret_cast<void*>(table.clReleaseEvent));
  return table;
}

// No lock: the caller may be a constructor that holds the dynamic loader's.
const cl_icd_dispatch* wrap_loader(const cl_icd_dispatch& next, Driver::Position position) {
  const auto& fillers = position == Driver::Position::in_loader ? kFillers<Driver::Position::in_loader>
                                                                : kFillers<Driver::Position::before_loader>;
  for (size_t loader = 0; loader < kMaxLoaders; ++loader) {
    std::atomic<const Driver*>& slot = drivers[static_cast<size_t>(position)][loader];
    const Driver* taken = slot;
    if (!taken) {
      auto* const route = new (std::nothrow) Route(next, position);
      if (!route) return nullptr;
      fillers[loader](route->wrappers);
      if (slot.compare_exchange_strong(taken, &route->driver)) return &route->wrappers;
      delete route;
    }
    if (std::memcmp(&taken->next(), &next, sizeof next) == 0) return &taken->wrappers();
  }
  if (static constinit std::atomic<bool> said; !said.exchange(true)) {
    say(LogLevel::warn,
        "more than four OpenCL loaders are in use; calls through the others may not be recorded");
  }
  return nullptr;
}

}  // namespace clprof::shim::opencl
