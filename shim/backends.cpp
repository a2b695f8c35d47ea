#include <array>

#include "cuda/backend.hpp"
#include "opencl/backend.hpp"

namespace clprof::shim {

std::span<const Backend* const> backends() {
  static constexpr std::array kAll = {
    &opencl::kBackend,
#if CLPROF_HAS_CUDA
    &cuda::kBackend,
#endif
  };
  return kAll;
}

}  // namespace clprof::shim
