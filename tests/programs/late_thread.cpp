// A preload for Python. It does what a daemon thread may do on a busy machine, after the interpreter has
// ended.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<bool> is_next_late = false, is_waiting = false;
void* (*late_routine)(void*) = nullptr;

// In 3.9 and 3.10, the third word of the interpreter's state points to the runtime.
void* const* runtime_of_interpreter = nullptr;

void* start_late(void* argument) {
  const auto interpreter = reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyInterpreterState_Main"));
  while (interpreter()) usleep(1000);
  dprintf(STDOUT_FILENO, "started late\n");
  is_waiting = false;
  return late_routine(argument);
}

[[gnu::destructor]] void after_python() {
  while (is_waiting) usleep(1000);
  if (runtime_of_interpreter)
    std::puts(*runtime_of_interpreter == dlsym(RTLD_DEFAULT, "_PyRuntime") ? "intact" : "overwritten");
}

}  // namespace

extern "C" void make_next_thread_late() { is_next_late = is_waiting = true; }

extern "C" void read_interpreter_at_exit(void* const* interpreter) {
  runtime_of_interpreter = interpreter + 2;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                              void* argument) {
  const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  if (gettid() != getpid() || !is_next_late.exchange(false))
    return create(thread, attributes, routine, argument);
  late_routine = routine;
  return create(thread, attributes, start_late, argument);
}
