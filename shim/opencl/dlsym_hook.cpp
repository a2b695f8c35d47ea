// The route for programs that open a loader themselves.
#include <dlfcn.h>

#include "core/libraries.hpp"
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

// With no loader in the global scope, RTLD_NEXT would find our export where the host alone finds nothing.
bool next_is_only_ours(const char* name, const void* caller) {
  return precedes_us(caller) && is_ours(libc_dlsym()(RTLD_DEFAULT, name)) && !find_next(name);
}

void* look_up_past_us(void*, const char* name) { return find_next(name); }

}  // namespace

// It may run before the sanitizers are ready, so other names must reach no libc function that they replace.
extern "C" [[gnu::used]] Dlsym clprof_choose_dlsym(void* handle, const char* name, const void* caller) {
  const bool is_opencl = name && name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
  if (is_opencl && is_hooked(name)) {
    if (handle != RTLD_NEXT) return look_up_hooked;
    if (next_is_only_ours(name, caller)) return look_up_past_us;
  }
  static constinit std::atomic<Dlsym> next;  // another preload's, if there is one
  if (!next.load(std::memory_order_relaxed)) next = reinterpret_cast<Dlsym>(find_next("dlsym"));
  return next.load(std::memory_order_relaxed);
}

}  // namespace clprof::shim::opencl

// dlsym works out RTLD_NEXT and RTLD_DEFAULT from its return address, so it must be jumped to, not called.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  call clprof_choose_dlsym
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rdi
  .cfi_adjust_cfa_offset -8
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
