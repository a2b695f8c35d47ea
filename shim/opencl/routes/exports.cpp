// The route for programs that are linked to a loader.
#include <dlfcn.h>

#include "core/basics/spare_stack.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/linking/libraries.hpp"
#include "core/session.hpp"
#include "opencl/hooks/kernel_launch.hpp"
#include "opencl/routes/routes.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr const char* kInEveryLoader = "clReleaseEvent";

constinit std::atomic<const Driver*> exported_driver = nullptr;

constexpr cl_icd_dispatch kExports = [] {
  cl_icd_dispatch table{};
#define X(function, count) table.function = ::function;
  CLPROF_OPENCL_HOOKS(X)
#undef X
  return table;
}();

// PyOpenCL's loader is private to its module, and in the wheel it has another name.
[[gnu::noinline]] const Driver& find_driver(const void* caller) {
  const log::QuietScope quiet;
  const Driver* found = nullptr;
  guarded([&] {
    cl_icd_dispatch next{};
    if (find_next(kInEveryLoader)) {
      next = resolve_table([](const void*, const char* name) { return find_next(name); }, nullptr);
    } else if (const void* const loader = find_private(caller, kInEveryLoader)) {
      next = resolve_table(find_near, loader);
    }
    dlerror();
    if (!next.clReleaseEvent) return;
    auto* const fresh = new Driver(next, kExports, Driver::Position::before_loader);
    if (exported_driver.compare_exchange_strong(found, fresh)) {
      found = fresh;
    } else {
      delete fresh;
    }
  });
  static const Driver no_loader({}, kExports, Driver::Position::before_loader);
  return found ? *found : no_loader;
}

// Apart, so that the usual path has no registers to save.
template <auto kHook, class... Args>
[[gnu::noinline, gnu::cold]] auto rare_call(Args... args) {
  return with_room([&] {
    const Driver* const cl = exported_driver.load(std::memory_order_acquire);
    return kHook(cl ? *cl : find_driver(entry_caller), args...);
  });
}

}  // namespace

void warn_if_bypassed() {
  if (Session::existing() || is_on_demand()) return;
  const void* const first = libc_dlsym()(RTLD_DEFAULT, "clEnqueueNDRangeKernel");
  if (!first || !precedes_us(first) || !has_library({"libOpenCL"})) return;
  const char* const library = library_of(first);
  say(LogLevel::warn, std::string("no OpenCL call was seen: ") + (library ? library : "another library") +
                          " takes them first. Put libclprof.so before it in LD_PRELOAD");
}

}  // namespace clprof::shim::opencl

#define X(function, count)                                                                                \
  extern "C" [[gnu::flatten]] CLPROF_RESULT(function) function(CLPROF_PARAMS(function, count)) {          \
    using namespace clprof::shim::opencl;                                                                 \
    entry_caller = __builtin_return_address(0);                                                           \
    const Driver* const cl = exported_driver.load(std::memory_order_acquire);                             \
    if (!cl || !clprof::shim::has_room()) return rare_call<hook::function>(CLPROF_ARGS(function, count)); \
    return inline_hook::function(*cl, CLPROF_ARGS(function, count));                                      \
  }
CLPROF_OPENCL_HOOKS(X)
#undef X
