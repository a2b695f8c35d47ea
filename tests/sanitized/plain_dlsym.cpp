// Preloaded ahead of a sanitized shim. A sanitizer calls dlsym before instrumented code can run, so this
// sends the shim's hook only the names that it could want.
#include <dlfcn.h>

// Under another name, since the header's is noexcept, which rules out a tail call.
extern "C" void* plain_dlsym(void* handle, const char* name) asm("dlsym");

void* plain_dlsym(void* handle, const char* name) {
  using Dlsym = void* (*)(void*, const char*);
  auto next = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  if (name[0] == 'c' && (name[1] == 'u' || (name[1] == 'l' && name[2] < 'a')))
    next = reinterpret_cast<Dlsym>(next(RTLD_NEXT, "dlsym"));
  [[clang::musttail]] return next(handle, name);
}
