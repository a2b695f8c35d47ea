#include "analysis/families/rates.hpp"

#include <algorithm>

#include "analysis/families/shapes.hpp"
#include "model/families.hpp"

namespace clprof::analysis {
namespace {

// In units of 10^12 a second.
struct Peaks {
  std::string_view device;  // the end of its name, so that a slice such as "MIG 1g.5gb" is not known
  double fp32, tf32, half, bytes;
};
constexpr auto kPeaks = std::to_array<Peaks>({
    {"V100-SXM2-16GB", 15.7, 0, 125, 0.9},
    {"V100-SXM2-32GB", 15.7, 0, 125, 0.9},
    {"V100-DGXS-32GB", 15.7, 0, 125, 0.9},
    {"Tesla T4", 8.1, 0, 65, 0.32},
    {"NVIDIA A10", 31.2, 62.5, 125, 0.6},
    {"NVIDIA L4", 30.3, 60, 121, 0.3},
    {"NVIDIA L40S", 91.6, 183, 362, 0.864},
    {"A100-SXM4-40GB", 19.5, 156, 312, 1.555},
    {"A100-PCIE-40GB", 19.5, 156, 312, 1.555},
    {"A100-SXM4-80GB", 19.5, 156, 312, 2.039},
    {"A100 80GB PCIe", 19.5, 156, 312, 1.935},
    {"H100 PCIe", 51, 378, 756, 2},
    {"H100 80GB HBM3", 67, 495, 989, 3.35},
    {"NVIDIA H200", 67, 495, 989, 4.8},
    {"NVIDIA B200", 75, 1100, 2250, 7.7},
    {"Instinct MI300X", 163.4, 653.7, 1307.4, 5.3},
});
constexpr double kTera = 1e12;

Peaks peaks_of(const model::Device& device) {
  const auto* const found =
      std::ranges::find_if(kPeaks, [&](const Peaks& each) { return device.name.ends_with(each.device); });
  return found != kPeaks.end() ? *found : Peaks{};
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != name.npos; });
}

// PyTorch's kernels are templates of their tensors' type. Those for 16 bits also mention float, in which they
// compute. Zero if the tensors' types may differ.
uint64_t element_size(std::string_view kernel) {
  if (!mentions(kernel, {"elementwise_kernel"}) ||
      mentions(kernel, {"WithCast", "bool", "Compare", "complex", "distribution", "Float8"}))
    return 0;
  if (mentions(kernel, {"c10::BFloat16", "c10::Half"})) return 2;
  if (mentions(kernel, {"<float", "(float"})) return sizeof(float);
  return mentions(kernel, {"<double", "(double"}) ? sizeof(double) : 0;
}

struct Elements {
  double inputs = 0;
  double output = 0;
};

// Of shapes such as "[[8, 64], [64]]". The output has the shape that the inputs are broadcast to. A last
// tensor that follows a tensor and a scalar is the `out` argument, which is not read.
Elements elements_in(std::string_view shapes) {
  const std::vector<std::vector<uint64_t>> inputs = inputs_in(shapes);
  Elements elements{.output = 1};
  bool follows_scalar = false;
  std::vector<double> output;  // from the last axis
  for (const std::vector<uint64_t>& axes : inputs) {
    output.resize(std::max(output.size(), axes.size()));
    double count = axes.empty() ? 0 : 1;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const auto length = static_cast<double>(axes[axes.size() - 1 - axis]);
      count *= length;
      output[axis] = std::max(output[axis], length);
    }
    const bool is_out = follows_scalar && elements.inputs != 0 && &axes == &inputs.back();
    if (!is_out) elements.inputs += count;
    follows_scalar = axes.empty();
  }
  for (const double size : output) elements.output *= size;
  return output.empty() ? Elements() : elements;
}

}  // namespace

uint64_t elementwise_bytes(const model::Site& site) {
  if (!site.shapes || !site.operators || family_of(site) != model::Family::elementwise) return 0;
  // Any other operator's inputs need not be those of its kernels.
  const std::string_view innermost = site.innermost_operator();
  if (!innermost.starts_with("aten::") || mentions(innermost, {"norm", "loss", "where", "masked"})) return 0;
  const auto size = static_cast<double>(element_size(*site.name));
  const Elements elements = elements_in(*site.shapes);
  // PyTorch divides a tensor whose offsets need more than 31 bits among several launches.
  if (!(elements.output * size <= INT32_MAX)) return 0;
  const bool reads = !mentions(*site.name, {"FillFunctor"});
  return static_cast<uint64_t>((elements.output + (reads ? elements.inputs : 0)) * size);
}

double peak_flops_per_second(const model::Site& kernel) {
  const model::Device& device = *kernel.queue->device;
  const std::string& name = *kernel.name;
  const Peaks peaks = peaks_of(device);
  const model::TensorVerdict verdict = model::judge_tensor_use(name, device.compute_capability);
  if (verdict.use == model::TensorUse::no)
    return mentions(name, {"sgemm", "scudnn", "_f32f32_", "_engine<float"}) ? peaks.fp32 * kTera : 0;
  if (verdict.use != model::TensorUse::yes || mentions(name, {"e4m3", "E4m3", "e5m2", "E2m1"})) return 0;
  if (mentions(name, {"f16", "fp16", "nvjet_ts", "nvjet_hs", "_BBS_", "_B_BS_", "_HHS_", "_H_HS_"}))
    return peaks.half * kTera;
  return mentions(name, {"tf32", "tensorop_s1688gemm"}) ? peaks.tf32 * kTera : 0;
}

double peak_bytes_per_second(const model::Device& device) { return peaks_of(device).bytes * kTera; }

}  // namespace clprof::analysis
