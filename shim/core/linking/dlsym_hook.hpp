// For a backend that answers the host's look-ups of names that we export.
#pragma once

#include <dlfcn.h>

#include "core/linking/libraries.hpp"

namespace clprof::shim {

// What the host would have found without us.
struct RealFunction {
  void* handle;
  const char* name;
  void* address;
  bool is_private;  // our export hid it: it is among the caller's dependencies, and not global
};
// Returns the function that the host is to get instead.
using Replace = void* (*)(const RealFunction& real);

// With no library behind it, our export must not be found where the host alone finds nothing.
Dlsym hide_export_from_next(const char* name, const void* caller);
void* look_up_replacing(void* handle, const char* name, const void* caller, Replace replace);

template <Replace kReplace>
void* replacing_dlsym(void* handle, const char* name) {
  return look_up_replacing(handle, name, __builtin_return_address(0), kReplace);
}

// An answer for `Backend::claim_dlsym`.
template <Replace kReplace>
Dlsym claim_export(void* handle, const char* name, const void* caller) {
  return handle == RTLD_NEXT ? hide_export_from_next(name, caller) : replacing_dlsym<kReplace>;
}

}  // namespace clprof::shim
