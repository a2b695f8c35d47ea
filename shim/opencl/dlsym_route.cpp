// The route for programs that open a loader themselves.
#include <dlfcn.h>

#include "core/libraries.hpp"
#include "core/lifecycle.hpp"
#include "core/session.hpp"
#include "opencl/routes.hpp"

namespace clprof::shim::opencl {
namespace {

void* find_in_handle(const void* handle, const char* name) {
  return libc_dlsym()(const_cast<void*>(handle), name);
}

// Loaders look up a driver's functions by handle too, and must get the driver's own.
bool is_for_loader(void* handle, std::string_view name) {
  return !find_in_handle(handle, "clGetPlatformIDs") || (name.starts_with("clGetExtensionFunctionAddress") &&
                                                         find_in_handle(handle, "clIcdGetPlatformIDsKHR"));
}

void* wrapped(void* real, const char* name, const cl_icd_dispatch& next) {
  const cl_icd_dispatch* const wrappers = wrap_loader(next, Driver::Position::before_loader);
  return wrappers ? hooked_entry(*wrappers, name) : real;
}

// Leaves dlerror as the plain look-up would.
void* look_up_hooked(void* handle, const char* name) {
  const void* const caller = __builtin_return_address(0);
  const log::QuietScope quiet;
  void* found = libc_dlsym()(handle, name);
  if (!found) return nullptr;
  guarded([&] {
    if (!is_ours(found)) {
      if (handle != RTLD_DEFAULT && !is_for_loader(handle, name)) {
        found = wrapped(found, name, resolve_table(find_in_handle, handle));
      }
    } else if (!find_next(name)) {  // our export must not pass for a loader that is not there
      void* const real = handle == RTLD_DEFAULT ? find_near(caller, name) : nullptr;
      found = real ? wrapped(real, name, resolve_table(find_near, real)) : nullptr;
    }
  });
  if (!found) return find_next(name);
  dlerror();
  return found;
}

}  // namespace

Dlsym claim_dlsym(void* handle, const char* name, const void* caller) {
  if (name[1] != 'l' || !is_hooked(name)) return nullptr;
  return handle == RTLD_NEXT ? hide_export_from_next(name, caller) : look_up_hooked;
}

}  // namespace clprof::shim::opencl
