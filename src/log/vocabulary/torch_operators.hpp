// Facts about PyTorch's operators, for the shim and for the reader of torch.profiler's traces.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace clprof::log {

// What begins the names of the call that evaluates a backward node, and of a region of torch.compile.
inline constexpr std::string_view kNodePrefix = "autograd::engine::evaluate_function: ";
inline constexpr std::string_view kRegionPrefix = "Torch-Compiled Region";
// Of a list of tensors, only so many shapes are shown.
inline constexpr size_t kMostOfList = 4;
inline constexpr size_t kMostShapes = 1 << 16;
inline constexpr const char* kTooManyShapes = "(too many shapes)";

// "torch::autograd::AccumulateGrad" is AccumulateGrad, and "torch::autograd::CppNode<my::Blur>" is
// BlurBackward.
inline std::string short_node_name(std::string_view name) {
  const bool is_extensions = name.find("CppNode<") != std::string::npos && name.ends_with('>');
  name.remove_suffix(is_extensions);
  return std::string(name.substr(name.find_last_of(":<") + 1)) + (is_extensions ? "Backward" : "");
}

// One that an extension or the program has registered, such as "torchvision::nms".
constexpr bool is_custom_operator(std::string_view name) {
  const size_t end = name.find("::");
  const std::string_view space = name.substr(0, end);
  return end != std::string_view::npos && space != "aten" && space != "c10d" && space != "torch";
}

// A convolution is counted where its arguments are known, and run by one of many operators below that.
constexpr bool may_have_outer_flops(std::string_view name) { return name.find("conv") != std::string::npos; }

// The arguments of an operator's call.
class OperatorInputs {
 public:
  using Sizes = std::span<const int64_t>;

  virtual size_t count() const = 0;
  // Empty unless it is a tensor.
  virtual Sizes sizes(size_t input) const = 0;
  // These two give an item of a list, whose last stands for all after it. An integer is negative if it is not
  // known.
  virtual int64_t integer(size_t input, size_t item) const = 0;
  virtual bool is_true(size_t input, size_t item) const = 0;

 protected:
  ~OperatorInputs() = default;
};

// Of a matrix product or a convolution, and otherwise zero.
uint64_t flops_of(std::string_view name, const OperatorInputs& inputs);

}  // namespace clprof::log
