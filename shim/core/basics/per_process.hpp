// State that belongs to one process, and that the child of a fork starts without.
#pragma once

#include <atomic>
#include <mutex>
#include <new>

// Puts a variable in the one section that holds all such state. The child zeroes that section without looking
// at it, since another thread may have been halfway through a change. So all of a variable's bytes must start
// as zero.
#define CLPROF_PER_PROCESS [[gnu::section("clprof_process")]] constinit

namespace clprof::shim {

void zero_process_state();

template <class T>
struct Guarded {
  std::mutex mutex;
  T value;
};

// A T that is made at first use and never destroyed, since the host may call us during its own exit.
template <class T>
class Lazy {
 public:
  T& get() {
    T* existing = value_.load(std::memory_order_acquire);
    if (existing) [[likely]] {
      return *existing;
    }
    T* const fresh = new T();
    if (value_.compare_exchange_strong(existing, fresh)) return *fresh;
    delete fresh;
    return *existing;
  }

  T* existing() const { return value_.load(std::memory_order_acquire); }

 private:
  std::atomic<T*> value_ = nullptr;
};

// Starts an object afresh in the child of a fork, without looking at what it held.
template <class T>
void reset_after_fork(T& object) {
  new (&object) T();
}

// For what is still true in the child: it is kept, unless a thread was changing it.
template <class T>
void keep_after_fork(Lazy<Guarded<T>>& state) {
  Guarded<T>* const inherited = state.existing();
  if (inherited && !std::unique_lock(inherited->mutex, std::try_to_lock)) reset_after_fork(state);
}

}  // namespace clprof::shim
