// The route for programs that open a loader themselves.
#include "core/linking/dlsym_hook.hpp"
#include "opencl/routes/routes.hpp"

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

void* wrapper_of(const RealFunction& real) {
  if (!real.is_private && (real.handle == RTLD_DEFAULT || is_for_loader(real.handle, real.name)))
    return real.address;
  const cl_icd_dispatch next =
      real.is_private ? resolve_table(find_near, real.address) : resolve_table(find_in_handle, real.handle);
  const cl_icd_dispatch* const wrappers = wrap_loader(next, Driver::Position::before_loader);
  return wrappers ? hooked_entry(*wrappers, real.name) : real.address;
}

}  // namespace

Dlsym claim_dlsym(void* handle, const char* name, const void* caller) {
  return name[1] == 'l' && is_hooked(name) ? claim_export<wrapper_of>(handle, name, caller) : nullptr;
}

}  // namespace clprof::shim::opencl
