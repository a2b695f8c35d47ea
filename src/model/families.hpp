// What kind of work a command does, and whether on tensor cores. No profiler records either, so both go by
// the names that PyTorch and the vendors' libraries give their operators and kernels.
#pragma once

#include "model/model.hpp"

namespace clprof::model {

enum class Family : uint8_t {
  matmul,
  convolution,
  attention,
  normalization,
  elementwise,
  reduction,
  optimizer,
  communication,
  copy,
  other
};
inline constexpr size_t kFamilies = 10;
std::string_view to_string(Family family);
constexpr bool multiplies_matrices(Family family) {
  return family == Family::matmul || family == Family::convolution || family == Family::attention;
}

// The operator decides if it is known, and else the kernel's name.
Family family_of(const Site& site);
// Whether the kernel exchanges data with other ranks, and so waits for them. `Site::communicates` holds this.
bool is_communication_kernel(std::string_view name);

enum class TensorUse : uint8_t { yes, no, unknown };
std::string_view to_string(TensorUse use);

struct TensorVerdict {
  TensorUse use = TensorUse::unknown;
  std::string rule;        // what matched, and what that means
  bool could_use = false;  // a matrix product that leaves the device's tensor cores idle
};
// `compute_capability` is zero if unknown.
TensorVerdict judge_tensor_use(std::string_view kernel, uint32_t compute_capability);

}  // namespace clprof::model
