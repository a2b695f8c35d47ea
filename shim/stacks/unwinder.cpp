#include "stacks/unwinder.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <atomic>

#include "core/diagnostics.hpp"
#include "core/keep_errno.hpp"
#include "core/libraries.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim::stacks {
namespace {

using Backtrace = int (*)(void**, int);

// libunwind has _Unwind_ functions of its own. If it were linked, or global, they would replace libgcc's in a
// host like Python, and break its exceptions and pthread_exit.
Backtrace load() {
  const log::QuietScope quiet;
  void* const library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* const function = library ? libc_dlsym()(library, "unw_backtrace") : nullptr;
  dlerror();
  if (!function)
    say(LogLevel::debug, "libunwind.so.8 is not installed, so native stacks cost some microseconds each");
  return function ? reinterpret_cast<Backtrace>(function) : backtrace;
}

}  // namespace

std::span<void*> unwind(std::span<void*> addresses) {
  static constinit std::atomic<Backtrace> loaded = nullptr;
  Backtrace function = loaded.load(std::memory_order_relaxed);
  if (!function) loaded = function = load();
  const KeepErrno keep_errno;
  // At a new address libunwind tests memory through a pipe, where the thread could be cancelled under its
  // lock.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const int count = function(addresses.data(), static_cast<int>(addresses.size()));
  pthread_setcancelstate(cancel_state, nullptr);
  return addresses.first(count > 0 ? count : 0);
}

}  // namespace clprof::shim::stacks
