#include "cuda/libraries.hpp"

#include <dlfcn.h>

#include <atomic>
#include <memory>

#include "core/linking/libraries.hpp"
#include "core/linking/private_library.hpp"
#include "core/session.hpp"

namespace clprof::shim::cuda {
namespace {

constexpr size_t kMaxCopies = 8;

}  // namespace

const Cupti* Cupti::at(const void* address) {
  static constinit std::array<std::atomic<const Cupti*>, kMaxCopies> copies{};
  const void* const marker = address ? find_near(address, kInEveryCupti) : nullptr;
  if (!marker) return nullptr;
  for (std::atomic<const Cupti*>& slot : copies) {
    const Cupti* known = slot;
    if (!known) {
      auto fresh = std::make_unique<Cupti>();
#define X(function, ...) fresh->function.bind(find_near(marker, #function));
      CLPROF_CUPTI_FUNCTIONS(X)
      CLPROF_SHARED_FUNCTIONS(X)
      X(cuptiActivityEnableDriverApi)
      X(cuptiActivityEnableRuntimeApi)
#undef X
      pin_library(marker);
      if (slot.compare_exchange_strong(known, fresh.get())) return fresh.release();
    }
    if (known->cuptiActivityGetNextRecord.address() == marker) return known;
  }
  return nullptr;
}

const Cupti* Cupti::load(const std::string& path, std::string& error) {
  void* const handle = load_privately(path);
  const void* const marker = handle ? libc_dlsym()(handle, kInEveryCupti) : nullptr;
  if (const char* const message = dlerror(); !marker) error = message ? message : path;
  return at(marker);
}

std::string Cupti::path() const {
  const char* const library = library_of(cuptiActivityGetNextRecord.address());
  return library ? library : "libcupti";
}

const Driver& driver() {
  static constinit std::atomic<const Driver*> found = nullptr;
  const Driver* known = found.load(std::memory_order_acquire);
  if (known) return *known;
  guarded([&] {
    const void* library = find_in("libcuda.so.1", "cuInit");
    if (!library) library = find_next("cuInit");
    // A preload after ours may wrap the functions that we export.
    const auto find = [&](const char* name) {
      void* const next = find_next(name);
      return next ? next : find_near(library, name);
    };
    if (library) {
      auto fresh = std::make_unique<Driver>();
#define X(function, ...) fresh->function.bind(find(#function));
      CLPROF_DRIVER_FUNCTIONS(X)
      CLPROF_SPELLED_DRIVER_FUNCTIONS(X)
      X(cuLaunchKernel_ptsz)
      X(cuCtxDestroy_v2)
      X(cuDevicePrimaryCtxRelease_v2)
      X(cuDevicePrimaryCtxReset_v2)
#undef X
      pin_library(library);
      if (found.compare_exchange_strong(known, fresh.get())) known = fresh.release();
    }
  });
  static constinit const Driver none;
  return known ? *known : none;
}

}  // namespace clprof::shim::cuda
