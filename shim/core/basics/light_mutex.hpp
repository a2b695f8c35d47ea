#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "core/basics/keep_errno.hpp"

namespace clprof::shim {

// For a lock that every launch takes: uncontended, it costs a tenth of the instructions of std::mutex.
class LightMutex {
 public:
  void lock() {
    int expected = kFree;
    if (state_.compare_exchange_strong(expected, kTaken, std::memory_order_acquire)) return;
    while (state_.exchange(kAwaited, std::memory_order_acquire) != kFree) futex(FUTEX_WAIT_PRIVATE, kAwaited);
  }
  void unlock() {
    if (state_.exchange(kFree, std::memory_order_release) == kAwaited) futex(FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  static constexpr int kFree = 0, kTaken = 1, kAwaited = 2;

  [[gnu::cold, gnu::noinline]] void futex(int operation, int value) {
    const KeepErrno keep_errno;
    syscall(SYS_futex, &state_, operation, value, nullptr);
  }

  std::atomic<int> state_ = kFree;
};

}  // namespace clprof::shim
