#include <array>

#include "cuda/backend.hpp"
#include "launch/breakpoint.hpp"
#include "mpi/backend.hpp"
#include "nvtx/backend.hpp"
#include "opencl/backend.hpp"
#include "python/exit.hpp"
#include "sampler/backend.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim {

std::span<const Backend* const> backends() {
  static constexpr std::array kAll = {
    &sampler::kBackend,  // first, so that the wait for the last commands is not sampled
    &mpi::kBackend,
    &opencl::kBackend,
    &stacks::kBackend,
    &kBreakpointBackend,
    &kPythonExitBackend,
    &nvtx::kBackend,
#if CLPROF_HAS_CUDA
    &cuda::kBackend,
#endif
  };
  return kAll;
}

}  // namespace clprof::shim
