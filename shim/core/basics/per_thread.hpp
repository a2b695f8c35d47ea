// A thread's own state, on the heap. It cannot be thread_local: where we are opened with dlopen, all of ours
// must fit in glibc's spare static TLS, which is under 2 KiB for all such libraries together.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace clprof::shim {

// All of one thread's objects. They end with it, and the child of a fork starts without them.
class ThreadObjects {
 public:
  static void abandon() { mine = nullptr; }

 private:
  template <class T>
  friend class PerThread;

  struct Object {
    void* address = nullptr;
    void (*destroy)(void*) = nullptr;
  };

  // Gives the type an index, if it has none yet.
  static Object& place_for(std::atomic<size_t>& index);

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local ThreadObjects* mine = nullptr;

  // Index 0 stays empty. There are far fewer types than this.
  std::array<Object, 32> objects_{};
};

// The calling thread's T, made at first use. There is one for each type.
template <class T>
class PerThread {
 public:
  static T& get() {
    T* const known = existing();
    return known ? *known : make();
  }

  static T* existing() {
    const ThreadObjects* const all = ThreadObjects::mine;
    return all ? static_cast<T*>(all->objects_[index.load(std::memory_order_relaxed)].address) : nullptr;
  }

 private:
  [[gnu::noinline]] static T& make() {
    ThreadObjects::Object& place = ThreadObjects::place_for(index);
    place = {new T{}, [](void* object) { delete static_cast<T*>(object); }};
    return *static_cast<T*>(place.address);
  }

  static constinit inline std::atomic<size_t> index = 0;
};

}  // namespace clprof::shim
