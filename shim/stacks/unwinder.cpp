#include "stacks/unwinder.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "core/diagnostics.hpp"
#include "core/fork_gate.hpp"
#include "core/keep_errno.hpp"
#include "core/libraries.hpp"
#include "core/own_time.hpp"
#include "core/private_library.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim::stacks {
namespace {

using Backtrace = int (*)(void**, int);

// libunwind opens a pipe at first use. The low numbers are held meanwhile, so that the host's own files get
// the numbers that they get without us, and so that a host that closes and reuses them does not share them
// with it.
void start_with_high_descriptors(Backtrace function) {
  constexpr rlim_t kFloor = 512;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const int floor = static_cast<int>(std::min(kFloor, limit.rlim_cur / 2));
  const int filler = memfd_create("clprof", MFD_CLOEXEC);
  struct stat ours {};
  if (filler < 0 || fstat(filler, &ours) != 0) return;
  int highest = filler;
  for (int next = filler; next >= 0 && next < floor;) {
    next = fcntl(filler, F_DUPFD_CLOEXEC, 0);
    highest = std::max(highest, next);
  }
  std::array<void*, 1> ignored{};
  function(ignored.data(), ignored.size());
  for (int number = 0; number <= highest; ++number) {
    struct stat found {};
    if (fstat(number, &found) == 0 && found.st_dev == ours.st_dev && found.st_ino == ours.st_ino)
      close(number);
  }
}

// libunwind has _Unwind_ functions of its own. If it were linked, or global, they would replace libgcc's in a
// host like Python, and break its exceptions and pthread_exit.
Backtrace load() {
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: loading libunwind");
  void* const library = load_privately("libunwind.so.8");
  void* const function = library ? libc_dlsym()(library, "unw_backtrace") : nullptr;
  dlerror();
  if (function) start_with_high_descriptors(reinterpret_cast<Backtrace>(function));
  if (!function)
    say(LogLevel::warn,
        "libunwind.so.8 is missing, so some launches cost several times as much; install libunwind8");
  return function ? reinterpret_cast<Backtrace>(function) : backtrace;
}

}  // namespace

std::span<void*> unwind(std::span<void*> addresses) {
  static constinit std::atomic<Backtrace> loaded = nullptr;
  Backtrace function = loaded.load(std::memory_order_relaxed);
  if (!function) loaded = function = load();
  const KeepErrno keep_errno;
  const HoldOffForks hold;
  // At a new address libunwind tests memory through a pipe, where the thread could be cancelled under its
  // lock.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const int count = function(addresses.data(), static_cast<int>(addresses.size()));
  pthread_setcancelstate(cancel_state, nullptr);
  return addresses.first(count > 0 ? count : 0);
}

}  // namespace clprof::shim::stacks
