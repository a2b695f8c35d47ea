#include "core/basics/safe_memory.hpp"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/basics/keep_errno.hpp"
#include "core/basics/thread_id.hpp"

namespace clprof::shim {
namespace {

// The kernel reads the word, and wakes no one.
bool is_readable(uintptr_t page) {
  int unused = 0;
  return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) == 0 || errno == EAGAIN;
}

[[gnu::no_sanitize("address", "thread")]] void copy_unchecked(void* to, uintptr_t from, size_t size) {
  for (size_t i = 0; i < size; ++i)
    static_cast<char*>(to)[i] = reinterpret_cast<const volatile char*>(from)[i];
}

}  // namespace

// A seccomp filter may kill a process for process_vm_readv. Under one, each page is tried with a call that
// all threaded programs make.
bool copy_safely(void* to, uintptr_t from, size_t size) {
  constexpr uintptr_t kPage = 4096;
  if (from < kPage || from + size < from) return false;
  const KeepErrno keep_errno;
  if (prctl(PR_GET_SECCOMP) == 0) {
    const iovec local{to, size}, remote{reinterpret_cast<void*>(from), size};
    const ssize_t copied = process_vm_readv(thread_id(), &local, 1, &remote, 1, 0);
    if (copied >= 0 || errno == EFAULT) return copied == static_cast<ssize_t>(size);
  }
  for (uintptr_t page = from & -kPage; page < from + size; page += kPage) {
    if (!is_readable(page)) return false;
  }
  copy_unchecked(to, from, size);
  return true;
}

}  // namespace clprof::shim
