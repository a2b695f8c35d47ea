#include <array>

#include "opencl/backend.hpp"

namespace clprof::shim {

std::span<const Backend* const> backends() {
  static constexpr std::array kAll{&opencl::kBackend};
  return kAll;
}

}  // namespace clprof::shim
