// Lets each backend answer the host's look-ups of its own names. All others go on untouched.
#include "core/linking/dlsym_hook.hpp"

#include "core/basics/keep_errno.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/session.hpp"

namespace clprof::shim {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }

// clFinish, cuInit, cuptiSubscribe. By hand: this may run before a sanitizer has set up its libc functions.
bool is_gpu_name(const char* name) {
  if (!name || name[0] != 'c' || (name[1] != 'l' && name[1] != 'u')) return false;
  return is_upper(name[2]) || (name[2] == 'p' && name[3] == 't' && name[4] == 'i');
}

// PyInit_, InitializeInjection, MPI_ and PMPI_.
bool is_entry_point(const char* name) {
  const auto starts = [&](const char* with) {
    return name[0] == with[0] && name[1] == with[1] && name[2] == with[2];
  };
  return starts("PyI") || starts("Ini") || starts("MPI") || starts("PMP");
}

}  // namespace

Dlsym hide_export_from_next(const char* name, const void* caller) {
  if (!precedes_us(caller) || !is_ours(libc_dlsym()(RTLD_DEFAULT, name)) || ask_loader_for_next(name))
    return nullptr;
  return [](void*, const char* wanted) { return ask_loader_for_next(wanted); };
}

// Leaves dlerror as the plain look-up would.
void* look_up_replacing(void* handle, const char* name, const void* caller, Replace replace) {
  const log::QuietScope quiet;
  void* found = libc_dlsym()(handle, name);
  if (!found) return nullptr;
  guarded([&] {
    const bool is_private = is_ours(found) && !ask_loader_for_next(name);
    if (is_private) found = handle == RTLD_DEFAULT ? find_near(caller, name) : nullptr;
    if (found && !is_ours(found)) found = replace({handle, name, found, is_private});
  });
  if (!found) return ask_loader_for_next(name);
  apply_pins();
  dlerror();
  return found;
}

extern "C" [[gnu::used]] Dlsym clprof_choose_dlsym(void* handle, const char* name, const void* caller) {
  if (is_gpu_name(name)) {
    for (const Backend* backend : backends()) {
      if (const Dlsym claimed = backend->claim_dlsym(handle, name, caller)) return claimed;
    }
  }
  static constinit std::atomic<Dlsym> next;  // another preload's, if there is one
  if (!next.load(std::memory_order_relaxed)) next = reinterpret_cast<Dlsym>(ask_loader_for_next("dlsym"));
  // Any function may be a plugin's entry point. But another preload may have handles that are not the
  // loader's.
  const bool is_in_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT && next == libc_dlsym();
  if (name && (is_in_library || is_entry_point(name))) {
    const KeepErrno keep_errno;
    guarded([&] {
      for (const Backend* backend : backends()) backend->before_entry_point(handle, name);
    });
  }
  return next.load(std::memory_order_relaxed);
}

}  // namespace clprof::shim
