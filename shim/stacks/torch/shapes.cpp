#include "stacks/torch/shapes.hpp"

#include <numeric>
#include <span>
#include <unordered_set>

#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/site.hpp"
#include "stacks/frame.hpp"
#include "stacks/torch/library.hpp"

namespace clprof::shim::stacks::torch {
namespace {

using Sizes = std::span<const int64_t>;
using Values = std::span<const Value>;

constexpr size_t kMostOfList = 4, kMaxTexts = 1 << 16;
// Among the sizes, which are never negative.
constexpr int64_t kOpen = -1, kClose = -2, kMore = -3;

constinit PerProcess<Guarded<std::unordered_set<std::string_view>>> texts;

Values inputs_of(const Call& call) {
  return {field_of<const Value*>(&call, kCallInputs), field_of<size_t>(&call, kCallInputs + sizeof(void*))};
}

Values items_of(const Value& list) {
  if (list.tag != library().layout.list_tag) return {};
  return {field_of<const Value*>(list.object, kListItems),
          field_of<const Value*>(list.object, kListItems + sizeof(void*))};
}

// Read directly: asking the tensor could throw, or call Python.
Sizes sizes_of(const Value& tensor) {
  constexpr size_t kMostInline = 5, kMostDimensions = 64;
  if (tensor.tag != kTensorTag) return {};
  const auto* const words = reinterpret_cast<const int64_t*>(static_cast<const char*>(tensor.object) +
                                                             library().layout.tensor_sizes);
  const auto rank = static_cast<size_t>(words[0]);
  if (rank > kMostDimensions) return {};
  return {rank <= kMostInline ? words + 1 : field_of<const int64_t*>(words, sizeof rank), rank};
}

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
uint64_t forward_convolution_flops(Values inputs) {
  const Sizes input = sizes_of(inputs[0]), weight = sizes_of(inputs[1]);
  if (inputs[6].boolean) return convolution_flops(input, weight);
  if (input.size() != weight.size()) return 0;
  std::vector<int64_t> output(input.begin(), input.end());
  for (size_t axis = 2; axis < input.size(); ++axis) {
    const auto along = [&](const Value& list) {
      const Values items = items_of(list);
      const Value* const item = items.empty() ? nullptr : &items[std::min(axis - 2, items.size() - 1)];
      return item && item->tag == kIntegerTag ? item->integer : -1;
    };
    const int64_t stride = along(inputs[3]), padding = along(inputs[4]), dilation = along(inputs[5]);
    if (stride <= 0 || padding < 0 || dilation <= 0) return 0;
    output[axis] =
        std::max<int64_t>((input[axis] + 2 * padding - dilation * (weight[axis] - 1) - 1) / stride + 1, 0);
  }
  return convolution_flops(output, weight);
}

// gradient, input, weight, bias sizes, stride, padding, dilation, transposed, output padding, groups, and
// which gradients are wanted. The input's and the weight's each cost as much as the forward pass.
uint64_t backward_convolution_flops(Values inputs) {
  const Values wanted = items_of(inputs[10]);
  if (wanted.size() < 2) return 0;
  const uint64_t each = convolution_flops(sizes_of(inputs[inputs[7].boolean ? 1 : 0]), sizes_of(inputs[2]));
  return each * (uint64_t{wanted[0].boolean} + uint64_t{wanted[1].boolean});
}

const char* bounded_intern(const std::string& text) {
  auto& [mutex, all] = texts.get();
  const std::lock_guard lock(mutex);
  if (const auto known = all.find(text); known != all.end()) return known->data();
  if (all.size() == kMaxTexts) {
    say(LogLevel::warn, "over 65,536 different shapes are in use; later ones are not told apart");
    all.emplace();
  }
  return all.size() > kMaxTexts ? "(too many shapes)" : all.emplace(intern(text)).first->data();
}

}  // namespace

void Shapes::read(const Call& call) {
  words_.clear();
  size_t through_last_tensor = 0;
  const auto add_tensor = [&](const Value& tensor) {
    words_.push_back(kOpen);
    for (const int64_t size : sizes_of(tensor)) words_.push_back(std::max<int64_t>(size, 0));
    words_.push_back(kClose);
  };
  for (const Value& input : inputs_of(call)) {
    const Values items = items_of(input);
    if (items.empty() || items[0].tag != kTensorTag) {
      add_tensor(input);
      if (!sizes_of(input).empty() || (input.tag == kTensorTag && through_last_tensor == 0))
        through_last_tensor = words_.size();
      continue;
    }
    words_.push_back(kOpen);
    for (const Value& item : items.first(std::min(items.size(), kMostOfList))) add_tensor(item);
    if (items.size() > kMostOfList)
      words_.insert(words_.end(), {static_cast<int64_t>(items.size() - kMostOfList), kMore});
    words_.push_back(kClose);
    through_last_tensor = words_.size();
  }
  words_.resize(through_last_tensor);
}

uint64_t Shapes::digest(uint64_t seed) const {
  for (const int64_t word : words_) seed = mix(seed, word);
  return seed;
}

const char* Shapes::text() const {
  if (words_.empty()) return nullptr;
  std::string text = "[";
  for (const int64_t word : words_) {
    if (word >= kOpen && !text.ends_with('[')) text += ", ";
    text += word == kOpen ? "[" : word == kClose ? "]" : word == kMore ? " more" : std::to_string(word);
  }
  return bounded_intern(text + "]");
}

uint64_t flops_of(const Call& call, std::string_view name) {
  if (!name.starts_with("aten::")) return 0;
  name.remove_prefix(std::string_view("aten::").size());
  if (name.ends_with('_')) name.remove_suffix(1);
  const Values inputs = inputs_of(call);
  const auto is = [&](size_t least_inputs, auto... names) {
    return inputs.size() >= least_inputs && ((name == names) || ...);
  };
  if (is(2, "mm", "bmm", "mv", "dot", "vdot", "_int_mm", "_scaled_mm", "_scaled_mm_v2"))
    return product_flops(sizes_of(inputs[0]), sizes_of(inputs[1]));
  if (is(3, "addmm", "baddbmm", "addmv", "_addmm_activation"))
    return product_flops(sizes_of(inputs[1]), sizes_of(inputs[2]));
  if (is(7, "_convolution")) return forward_convolution_flops(inputs);
  return is(11, "convolution_backward") ? backward_convolution_flops(inputs) : 0;
}

void forget_shapes_after_fork() { texts.abandon(); }

}  // namespace clprof::shim::stacks::torch
