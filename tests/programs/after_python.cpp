// A preload for Python. It tells of any thread that sleeps once the interpreter has ended.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int nanosleep(const timespec* time, timespec* left) {
  const auto is_initialized = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
  if (is_initialized && !is_initialized()) dprintf(STDOUT_FILENO, "slept after Python had ended\n");
  return clock_nanosleep(CLOCK_MONOTONIC, 0, time, left) == 0 ? 0 : -1;
}
