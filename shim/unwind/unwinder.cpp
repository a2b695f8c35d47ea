#include "unwind/unwinder.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/safe_memory.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/linking/private_library.hpp"
#include "core/processor/processor.hpp"
#include "core/session.hpp"
#include "core/thread/own_threads.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

using Backtrace = int (*)(void**, int);
using Word = uintptr_t;

constinit std::atomic<Backtrace> libunwind = nullptr;
constinit std::atomic<bool> was_loading_tried = false, is_missing = false;
constinit std::atomic<int> threads_in_libunwind = 0;
constinit thread_local bool is_unwinding = false;

class Unwinding {
 public:
  Unwinding() : was_unwinding_(std::exchange(is_unwinding, true)) {}
  ~Unwinding() { is_unwinding = was_unwinding_; }
  Unwinding(const Unwinding&) = delete;
  Unwinding& operator=(const Unwinding&) = delete;

 private:
  KeepErrno keep_errno_;
  bool was_unwinding_;
};

// libunwind tests an address by writing from it to a pipe, and may open files. The host could come to own
// those descriptors. And both unwinders list the libraries under the loader's lock. So while one works for
// us, `kAnswer` stands in for each such call.
template <long (*kAnswer)(Word, Word, Word)>
struct GotOverride {
  static long call(Word a, Word b, Word c, Word d, Word e, Word f) {
    return is_unwinding
               ? kAnswer(a, b, c)
               : reinterpret_cast<decltype(&call)>(processor::load_after_patch(original))(a, b, c, d, e, f);
  }
  static void stand_in_for(const LoadedLibrary& library, std::string_view name) {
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

// With no counts of loads in what it is shown, libgcc leaves its cache alone, which only that lock guards.
long list_libraries(Word callback, Word search, Word) {
  const auto show = [&](const LoadedLibrary& library) {
    dl_phdr_info info{.dlpi_addr = library.map().bias,
                      .dlpi_name = library.map().path.c_str(),
                      .dlpi_phdr = library.segments().data(),
                      .dlpi_phnum = static_cast<Elf64_Half>(library.segments().size())};
    return reinterpret_cast<int (*)(dl_phdr_info*, size_t, Word)>(callback)(
        &info, offsetof(dl_phdr_info, dlpi_adds), search);
  };
  int result = 0;
  guarded([&] {
    // In both unwinders, a search begins with the address that it is for.
    if (const LibraryPointer likeliest = library_at(*reinterpret_cast<const void* const*>(search)))
      result = show(*likeliest);
    const Libraries all = result == 0 ? libraries() : nullptr;
    for (size_t at = 0; result == 0 && at < all->size(); ++at) result = show(*(*all)[at]);
  });
  return result;
}

// libunwind has _Unwind_ functions of its own. If it were linked, or global, they would replace libgcc's in a
// host like Python, and break its exceptions and pthread_exit.
void load_libunwind() {
  const HoldOffForks hold;
  was_loading_tried = true;
  retire_file_thread();
  const std::string_view own = own_path();
  void* handle =
      load_privately(std::string(own.substr(0, own.rfind('/'))) + "/clprof/libunwind.so.8");  // a wheel's
  if (!handle) handle = load_privately("libunwind.so.8");
  void* const function = handle ? libc_dlsym()(handle, "unw_backtrace") : nullptr;
  const LibraryPointer library = library_at(function);
  is_missing = !library;
  if (!library) return;
  GotOverride<no_pipe>::stand_in_for(*library, "pipe");
  GotOverride<no_read>::stand_in_for(*library, "read");
  GotOverride<no_open>::stand_in_for(*library, "open");
  GotOverride<no_write>::stand_in_for(*library, "write");
  GotOverride<no_system_call>::stand_in_for(*library, "syscall");
  GotOverride<list_libraries>::stand_in_for(*library, "dl_iterate_phdr");
  // The first use of a library's thread-local storage takes the loader's lock.
  const Unwinding unwinding;
  std::array<void*, 2> unused{};
  reinterpret_cast<Backtrace>(function)(unused.data(), unused.size());
  libunwind = reinterpret_cast<Backtrace>(function);
}

// The loader takes its lock and opens files, so it gets a thread, which nobody waits for.
void ask_for_libunwind() {
  CLPROF_PER_PROCESS static std::atomic<bool> has_asked = false;
  if (is_missing.exchange(false))
    say(LogLevel::warn,
        "libunwind.so.8 is missing, so some launches cost several times as much; install libunwind8");
  if (was_loading_tried || has_asked.exchange(true)) return;
  guarded([] { run_side_job(load_libunwind, 0, Descriptors::own); });
}

size_t unwind_with_libgcc(std::span<void*> addresses) {
  std::span<void*> left = addresses;
  walk_frames(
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

void check_libunwind_after_fork() {
  if (threads_in_libunwind.exchange(0) != 0) libunwind = nullptr;
}

void walk_frames(_Unwind_Trace_Fn visit, void* state) {
  static constinit std::atomic<bool> is_prepared = false;
  const Unwinding unwinding;
  if (!is_prepared) {
    if (const LibraryPointer libgcc = library_at(reinterpret_cast<const void*>(_Unwind_Backtrace)))
      GotOverride<list_libraries>::stand_in_for(*libgcc, "dl_iterate_phdr");
    is_prepared = true;
  }
  _Unwind_Backtrace(visit, state);
}

std::span<void*> unwind(std::span<void*> addresses) {
  // libunwind keeps a cache of 256 KiB for each thread, so it is only for one that unwinds often.
  constexpr uint8_t kOften = 64;
  static constinit thread_local uint8_t times = 0;
  if (times < kOften) return ++times, addresses.first(unwind_with_libgcc(addresses));
  const Backtrace function = libunwind.load(std::memory_order_acquire);
  if (!function) ask_for_libunwind();
  if (!function) return addresses.first(unwind_with_libgcc(addresses));
  const Unwinding unwinding;
  ++threads_in_libunwind;
  const int count = function(addresses.data(), static_cast<int>(addresses.size()));
  --threads_in_libunwind;
  addresses = addresses.first(count > 0 ? count : 0);
  processor::mend_return_addresses(addresses);
  return addresses;
}

}  // namespace clprof::shim
