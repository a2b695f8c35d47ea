#pragma once

#include <pthread.h>

#include <optional>
#include <utility>

namespace clprof::shim {

// A thread's own T, made on the heap at first use; there is one for each type. Large state cannot be
// thread_local: the loader opens us with dlopen when we are only a layer, and then all of ours must fit in
// glibc's spare static TLS, under 2 KiB.
template <class T>
class PerThread {
 public:
  static T& get() { return mine ? *mine : make(); }
  static T* existing() { return mine; }

 private:
  static T& make() {
    static const std::optional<pthread_key_t> kEndKey = [] {
      pthread_key_t key = 0;
      const auto release = [](void*) { delete std::exchange(mine, nullptr); };
      return pthread_key_create(&key, release) == 0 ? std::optional(key) : std::nullopt;
    }();
    mine = new T{};
    if (kEndKey) pthread_setspecific(*kEndKey, mine);
    return *mine;
  }

  static constinit inline thread_local T* mine = nullptr;
};

}  // namespace clprof::shim
