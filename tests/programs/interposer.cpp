// Someone else's preloaded library. If RTLD_NEXT were counted from the shim, it would find itself.
#include <dlfcn.h>
#include <unistd.h>

#include "program.hpp"

extern "C" pid_t getppid() noexcept {
  const auto next = reinterpret_cast<decltype(&getppid)>(dlsym(RTLD_NEXT, "getppid"));
  static int depth = 0;
  REQUIRE(++depth == 1);
  std::puts("interposed getppid");
  return next();
}

extern "C" cl_int clFinish(cl_command_queue queue) {
  std::puts("interposed clFinish");
  return reinterpret_cast<decltype(&clFinish)>(dlsym(RTLD_NEXT, "clFinish"))(queue);
}
