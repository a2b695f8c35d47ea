#include "unwind/unwinder.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unwind.h>

#include <atomic>

#include "core/basics/keep_errno.hpp"
#include "core/basics/safe_memory.hpp"
#include "core/basics/side_job.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/linking/private_library.hpp"
#include "core/processor/processor.hpp"
#include "core/thread/own_time.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

using Backtrace = int (*)(void**, int);
using Word = uintptr_t;

constinit std::atomic<Backtrace> libunwind = nullptr;
constinit std::atomic<bool> is_missing = false;
constinit thread_local bool is_unwinding = false;

// libunwind tests an address by writing from it to a pipe, and may open files. The host could come to own
// those descriptors, so while it works for us, `kAnswer` stands in for each such call.
template <long (*kAnswer)(Word, Word, Word)>
struct Pretence {
  static long call(Word a, Word b, Word c, Word d, Word e, Word f) {
    return is_unwinding
               ? kAnswer(a, b, c)
               : reinterpret_cast<decltype(&call)>(processor::load_after_patch(original))(a, b, c, d, e, f);
  }
  static void stand_in_for(void* library, std::string_view name) {
    redirect_import(library, name, reinterpret_cast<void*>(call), original);
  }
  static constinit inline std::atomic<void*> original = nullptr;
};

long fail(int error) { return errno = error, -1; }

long test_address(Word address) {
  char byte = 0;
  return copy_safely(&byte, address, 1) ? 1 : fail(EFAULT);
}

long no_pipe(Word, Word, Word) { return 0; }
long no_read(Word, Word, Word) { return fail(EAGAIN); }
long no_open(Word, Word, Word) { return fail(EACCES); }
long no_write(Word, Word address, Word) { return test_address(address); }
long no_system_call(Word number, Word, Word address) {
  return number == SYS_write ? test_address(address) : fail(ENOSYS);
}

// libunwind has _Unwind_ functions of its own. If it were linked, or global, they would replace libgcc's in a
// host like Python, and break its exceptions and pthread_exit.
void load() {
  log::leave_hosts_descriptors();
  try {
    const HoldOffForks hold;
    const std::string_view own = own_path();
    void* library =
        load_privately(std::string(own.substr(0, own.rfind('/'))) + "/clprof/libunwind.so.8");  // a wheel's
    if (!library) library = load_privately("libunwind.so.8");
    void* const function = library ? libc_dlsym()(library, "unw_backtrace") : nullptr;
    is_missing = !function;
    if (!function) return;
    Pretence<no_pipe>::stand_in_for(library, "pipe");
    Pretence<no_read>::stand_in_for(library, "read");
    Pretence<no_open>::stand_in_for(library, "open");
    Pretence<no_write>::stand_in_for(library, "write");
    Pretence<no_system_call>::stand_in_for(library, "syscall");
    libunwind = reinterpret_cast<Backtrace>(function);
  } catch (const std::bad_alloc&) {  // libgcc's unwinder goes on serving
  }
}

// The dynamic loader opens files, so it gets a thread. That waits for the loader's lock, which the caller may
// hold.
void start_loading() {
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: loading libunwind");
  run_side_job(load, now() + 20 * kMillisecond);
}

size_t unwind_with_libgcc(std::span<void*> addresses) {
  std::span<void*> left = addresses;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& room = *static_cast<std::span<void*>*>(state);
        if (room.empty() || _Unwind_GetIP(frame) == 0) return _URC_END_OF_STACK;
        room.front() = reinterpret_cast<void*>(_Unwind_GetIP(frame));
        room = room.subspan(1);
        return _URC_NO_REASON;
      },
      &left);
  return addresses.size() - left.size();
}

}  // namespace

std::span<void*> unwind(std::span<void*> addresses) {
  static constinit std::atomic<bool> has_started = false;
  if (!has_started.load(std::memory_order_relaxed) && !has_started.exchange(true)) start_loading();
  const Backtrace function = libunwind.load(std::memory_order_acquire);
  if (!function && is_missing.exchange(false))
    say(LogLevel::warn,
        "libunwind.so.8 is missing, so some launches cost several times as much; install libunwind8");
  const KeepErrno keep_errno;
  const HoldOffForks hold;
  if (!function) return addresses.first(unwind_with_libgcc(addresses));
  is_unwinding = true;
  const int count = function(addresses.data(), static_cast<int>(addresses.size()));
  is_unwinding = false;
  addresses = addresses.first(count > 0 ? count : 0);
  processor::mend_return_addresses(addresses);
  return addresses;
}

}  // namespace clprof::shim
