#include "log/vocabulary/torch_operators.hpp"

#include <numeric>
#include <vector>

namespace clprof::log {
namespace {

using Sizes = OperatorInputs::Sizes;

uint64_t product(Sizes sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), uint64_t{1}, std::multiplies());
}

// [..., m, k] by [..., k, n], or by a vector.
uint64_t product_flops(Sizes left, Sizes right) {
  return left.empty() || right.empty() ? 0 : 2 * product(left) * (right.size() == 1 ? 1 : right.back());
}

// Each weight meets each position of `grid` once: the output's, or for a transposed convolution the input's.
uint64_t convolution_flops(Sizes grid, Sizes weight) {
  return grid.size() < 3 ? 0 : 2 * product(weight) * grid[0] * product(grid.subspan(2));
}

// input, weight, bias, stride, padding, dilation, transposed
uint64_t forward_convolution_flops(const OperatorInputs& inputs) {
  const Sizes input = inputs.sizes(0), weight = inputs.sizes(1);
  if (inputs.is_true(6, 0)) return convolution_flops(input, weight);
  if (input.size() != weight.size()) return 0;
  std::vector<int64_t> output(input.begin(), input.end());
  for (size_t axis = 2; axis < input.size(); ++axis) {
    const __int128 stride = inputs.integer(3, axis - 2), padding = inputs.integer(4, axis - 2),
                   dilation = inputs.integer(5, axis - 2);
    if (stride <= 0 || padding < 0 || dilation <= 0) return 0;
    output[axis] = static_cast<int64_t>(
        std::max<__int128>((input[axis] + 2 * padding - dilation * (weight[axis] - 1) - 1) / stride + 1, 0));
  }
  return convolution_flops(output, weight);
}

// gradient, input, weight, bias sizes, stride, padding, dilation, transposed, output padding, groups, and
// which gradients are wanted. The input's and the weight's each cost as much as the forward pass.
uint64_t backward_convolution_flops(const OperatorInputs& inputs) {
  const uint64_t each = convolution_flops(inputs.sizes(inputs.is_true(7, 0) ? 1 : 0), inputs.sizes(2));
  return each * (uint64_t{inputs.is_true(10, 0)} + uint64_t{inputs.is_true(10, 1)});
}

}  // namespace

uint64_t flops_of(std::string_view name, const OperatorInputs& inputs) {
  if (!name.starts_with("aten::")) return 0;
  name.remove_prefix(std::string_view("aten::").size());
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto is = [&](size_t least_inputs, auto... names) {
    return ((name == names) || ...) && inputs.count() >= least_inputs;
  };
  if (is(2, "mm", "bmm", "mv", "dot", "vdot", "_int_mm", "_scaled_mm", "_scaled_mm_v2"))
    return product_flops(inputs.sizes(0), inputs.sizes(1));
  if (is(3, "addmm", "baddbmm", "addmv", "_addmm_activation"))
    return product_flops(inputs.sizes(1), inputs.sizes(2));
  if (is(7, "_convolution")) return forward_convolution_flops(inputs);
  return is(11, "convolution_backward") ? backward_convolution_flops(inputs) : 0;
}

}  // namespace clprof::log
