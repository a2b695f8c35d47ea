#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "core/basics/clock.hpp"

namespace clprof::shim {

// The C library's has no wait on the steady clock before glibc 2.30. `post` is safe in a signal handler.
class Semaphore {
 public:
  void post() {
    count_.fetch_add(1, std::memory_order_release);
    syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, 1);
  }
  // Takes all that has been posted. False if there was nothing by the deadline.
  bool wait_until(uint64_t deadline) {
    const timespec limit = as_timespec(deadline);
    while (count_.exchange(0, std::memory_order_acquire) == 0) {
      if (now() >= deadline) return false;
      syscall(SYS_futex, &count_, FUTEX_WAIT_BITSET_PRIVATE, 0, &limit, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    return true;
  }
  void clear() { count_ = 0; }

 private:
  std::atomic<uint32_t> count_ = 0;
};

}  // namespace clprof::shim
