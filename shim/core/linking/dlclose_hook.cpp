// The one place where a library can be unloaded at the host's wish. Its caller is about to take the loader's
// lock anyway, so here we tell the loader which libraries we still need, and learn which have gone.
#include <dlfcn.h>

#include <atomic>

#include "core/basics/keep_errno.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/linking/libraries.hpp"
#include "core/session.hpp"
#include "core/thread/own_threads.hpp"

namespace clprof::shim {
namespace {

struct Pin {
  std::string path;
  Pin* older = nullptr;
  std::atomic<bool> is_applied = false;
};
constinit std::atomic<Pin*> newest_pin = nullptr;

void apply_pins_on_own_thread() {
  const HoldOffForks hold;
  apply_pins();
}

}  // namespace

void pin_library(const void* address) {
  const LibraryPointer library = library_at(address);
  if (!library || library->map().is_permanent) return;
  for (const Pin* pin = newest_pin; pin; pin = pin->older) {
    if (pin->path == library->map().path) return;
  }
  auto* const pin = new Pin{library->map().path, newest_pin};
  while (!newest_pin.compare_exchange_weak(pin->older, pin)) {
  }
  if (!is_preloaded()) run_side_job(apply_pins_on_own_thread, 0);  // dlclose does not come here
}

void apply_pins() {
  const KeepErrno keep_errno;
  for (Pin* pin = newest_pin; pin; pin = pin->older) {
    if (!pin->is_applied && !dlopen(pin->path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
    pin->is_applied = true;
  }
}

}  // namespace clprof::shim

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using namespace clprof::shim;
  apply_pins();
  const int result = libc_dlclose(handle);
  const KeepErrno keep_errno;
  guarded(notice_closed_libraries);
  return result;
}
