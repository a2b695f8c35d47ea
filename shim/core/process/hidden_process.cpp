#include "core/process/hidden_process.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "log/descriptor.hpp"

// By the name that a sanitizer does not take for a fork.
extern "C" [[gnu::visibility("default")]] int plain_clone(int (*)(void*), void*, int, void*) asm("__clone");

namespace clprof::shim {

void in_hidden_process(const std::function<void()>& work) {
  constexpr size_t kStackSize = 256 << 10;
  const log::QuietScope quiet(log::QuietScope::Defer::all);
  void* const stack =
      mmap(nullptr, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return;
  const auto run = [](void* state) {
    (*static_cast<const std::function<void()>*>(state))();
    return 0;
  };
  const int child = plain_clone(run, static_cast<char*>(stack) + kStackSize, CLONE_VM | CLONE_VFORK,
                                const_cast<std::function<void()>*>(&work));
  if (child > 0) syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr);
  munmap(stack, kStackSize);
}

}  // namespace clprof::shim
