#include <array>

#include "cuda/backend.hpp"
#include "nvtx/backend.hpp"
#include "opencl/backend.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim {

std::span<const Backend* const> backends() {
  static constexpr std::array kAll = {
    &opencl::kBackend,
    &stacks::kBackend,
    &nvtx::kBackend,
#if CLPROF_HAS_CUDA
    &cuda::kBackend,
#endif
  };
  return kAll;
}

}  // namespace clprof::shim
