#include "core/process/python_exit.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <new>

#include "core/basics/clock.hpp"
#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/processor/processor.hpp"

namespace clprof::shim {
namespace {

// Longer than our wait at exit. It ends, since a program with Python linked in may need its own thread.
constexpr uint64_t kLateStartDelay = 10 * kSecond;

constinit std::atomic<void*> real_create = nullptr, real_free = nullptr, kept_interpreter = nullptr;
constinit std::atomic<void* (*)()> main_interpreter = nullptr;

// Notes it too, since a program that embeds Python may start it late, or again.
bool has_interpreter() {
  void* const interpreter = processor::load_after_patch(main_interpreter)();
  if (interpreter) kept_interpreter = interpreter;
  return interpreter != nullptr;
}

// A thread that waits for the GIL still uses the interpreter's state. From 3.11, that is never freed.
void free_all_but_interpreter(void* memory) {
  const auto release = reinterpret_cast<void (*)(void*)>(processor::load_after_patch(real_free));
  if (memory != kept_interpreter.load(std::memory_order_relaxed)) release(memory);
}

struct ThreadStart {
  void* (*routine)(void*);
  void* argument;
};

// A new thread uses its own state before it looks whether that has been freed (CPython's gh-108987).
void* start_unless_late(void* state) {
  const ThreadStart start = *static_cast<ThreadStart*>(state);
  delete static_cast<ThreadStart*>(state);
  if (!has_interpreter()) {
    for (const uint64_t end = now() + kLateStartDelay; now() < end;) sleep_for(kSecond);
  }
  return start.routine(start.argument);
}

int create_watched_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                          void* argument) {
  const auto create = reinterpret_cast<decltype(&pthread_create)>(processor::load_after_patch(real_create));
  auto* const start = has_interpreter() ? new (std::nothrow) ThreadStart{routine, argument} : nullptr;
  if (!start) return create(thread, attributes, routine, argument);
  const int error = create(thread, attributes, start_unless_late, start);
  if (error != 0) delete start;
  return error;
}

void protect(void* in_python) {
  // The first of these symbols came with 3.11, and the second with 3.9. 3.11.6 and 3.12.1 have the fix.
  const auto* const version = static_cast<const unsigned long*>(find_in_python("Py_Version"));
  const bool is_affected = version ? *version < 0x030B0600 || *version >> 8 == 0x030C00
                                   : find_in_python("PyCMethod_New") != nullptr;
  const LibraryPointer python = is_affected ? library_at(in_python) : nullptr;
  if (!python) return;
  pin_library(in_python);
  main_interpreter = reinterpret_cast<void* (*)()>(in_python);
  kept_interpreter = main_interpreter.load()();
  redirect_import(*python, "pthread_create", reinterpret_cast<void*>(create_watched_thread), real_create);
  if (!version)
    redirect_import(*python, "free", reinterpret_cast<void*>(free_all_but_interpreter), real_free);
}

}  // namespace

void protect_python_at_exit() {
  if (static constinit std::atomic<bool> has_looked = false; has_looked.exchange(true)) return;
  if (void* const in_python = find_in_python("PyInterpreterState_Main")) protect(in_python);
  dlerror();
}

}  // namespace clprof::shim
