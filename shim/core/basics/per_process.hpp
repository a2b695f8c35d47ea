#pragma once

#include <atomic>
#include <mutex>
#include <new>

namespace clprof::shim {

template <class T>
struct Guarded {
  std::mutex mutex;
  T value;
};

// State that is made at first use and never destroyed, since the host may call us during its own exit.
// The child of a fork abandons it: another thread may have been halfway through changing it.
template <class T>
class PerProcess {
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
  void abandon() { value_ = nullptr; }

 private:
  std::atomic<T*> value_ = nullptr;
};

// Starts an object afresh in the child of a fork, without looking at what it held.
template <class T>
void reset_after_fork(T& object) {
  new (&object) T();
}

}  // namespace clprof::shim
