#include "analysis/tensor_cores/tensor_cores.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using enum TensorUse;

constexpr uint32_t kVolta = 70;

struct NameRule {
  const char* glob;
  TensorUse use;
  const char* meaning;
  bool is_matrix_product = false;
};

constexpr const char* kHelper = "it only prepares or gathers a product's data";
constexpr const char* kInstruction = "it is named after the shape of a tensor-core instruction";
constexpr const char* kNoProduct = "it is not a matrix product";
constexpr const char* kPlainProduct = "a matrix product on the ordinary cores";

// The first match holds. Helpers come first, as their template arguments name the products that they serve.
constexpr auto kRules = std::to_array<NameRule>({
    {"*init_device_workspace_kernel*", no, kHelper},
    {"*ReduceSplitK*", no, kHelper},
    {"*splitKreduce_kernel*", no, kHelper},
    {"*cudnn::winograd_nonfused::*", no, kHelper},
    {"*computeOffsetsKernel*", no, kHelper},
    {"*cudnn::*scalePackedTensor_kernel*", no, kHelper},
    {"batched_transpose_[0-9]*", no, kHelper},
    {"SubTensorOpWith*", no, kHelper},
    {"*kern_precompute_indices*", no, kHelper},
    {"*n[ch][hw][wc]ToN[ch][hw][wc]Kernel*", no, kHelper},
    {"*xmma_*_ffma_*_execute_split_k_kernel*", no, kHelper},
    {"*xmma_*_execute_split_k_kernel*", unknown, "the second pass of a split product"},

    {"*cutlass*_tensorop_*", yes, "CUTLASS's tensor-core class"},
    {"*cutlass*MmaTensorOp*", yes, "CUTLASS's tensor-core class"},
    {"*cutlass*_simt_*", no, kPlainProduct, true},
    {"*cutlass*MmaSimt*", no, kPlainProduct, true},
    // "xmma" alone proves nothing: plain fp32 products have it too.
    {"*xmma_*_ffma_*", no, kPlainProduct, true},
    {"*xmma_*_f32f32_f32f32_f32_*", no, "a matrix product in plain fp32", true},
    {"*xmma_*_tensor[0-9]*x[0-9]*x[0-9]*", yes, kInstruction},
    {"*xmma_*_warpgroupsize[0-9]*", yes, "warp groups are how Hopper drives its tensor cores"},
    {"nvjet_*", yes, "cuBLAS's tensor-core products for Hopper and later"},
    {"*_[hsd]884gemm*", yes, kInstruction},
    {"*_[hs]884cudnn*", yes, kInstruction},
    {"*_[hs]1688gemm*", yes, kInstruction},
    {"*_[hs]1688cudnn*", yes, kInstruction},
    {"*_[hs]16816gemm*", yes, kInstruction},
    {"*_i8816gemm*", yes, kInstruction},
    {"*_i8816cudnn*", yes, kInstruction},
    {"*_i16832gemm*", yes, kInstruction},
    {"*flash::flash_[fb]wd_kernel*", yes, "FlashAttention needs tensor cores"},
    {"*cudnn_generated_*_wgmma_*", yes, "it is named after Hopper's tensor-core instruction"},
    {"fmhaSm1[0-9][0-9]*", yes, "TensorRT-LLM's attention needs tensor cores"},
    {"Cijk_*_MI[0-9]*x[0-9]*x[0-9]*", yes,
     "it is named after the shape of an instruction of AMD's matrix cores"},
    {"igemm_*_gtcx*", yes, "MIOpen's convolutions for AMD's matrix cores"},
    {"*ck::*_xdl*", yes, "XDL is Composable Kernel's word for AMD's matrix cores"},
    {"*_mfma[0-9]*_kernel*", yes, "it is named after the instruction of AMD's matrix cores"},

    {"Cijk_A*_B*_MT[0-9]*", no, kPlainProduct, true},
    {"maxwell_[sdcz]gemm_*", no, kPlainProduct, true},
    {"volta_[sdcz]gemm_*", no, kPlainProduct, true},
    {"ampere_[sdcz]gemm_*", no, kPlainProduct, true},
    {"*_scudnn_*", no, kPlainProduct, true},
    {"*_convolve_sgemm<*", no, kPlainProduct, true},
    {"*[dw]grad*_engine*", no, kPlainProduct, true},
    {"*gemv2[NT]_kernel*", no, "a product of a matrix and a vector"},
    {"*gemvx::kernel*", no, "a product of a matrix and a vector"},
    {"*at::native::*elementwise_kernel*", no, kNoProduct},
    {"*at::native::reduce_kernel<*", no, kNoProduct},
    {"*at::native::*multi_tensor_apply_kernel<*", no, kNoProduct},
    {"*at::native::*_norm_*", no, kNoProduct},
    {"*at::native::*_pool*", no, kNoProduct},
    {"*at::native::*nll_loss_*", no, kNoProduct},
    {"*::softmax_warp_*ward<*", no, kNoProduct},
    {"*cudnn::bn_[fb]w_*", no, kNoProduct},
    {"*at::native::*SoftMax*", no, kNoProduct},
    {"*at::native::*CatArrayBatchedCopy*", no, kNoProduct},
    {"*at::native::*distribution_elementwise_*", no, kNoProduct},
    {"*at::native::*gather_kernel<*", no, kNoProduct},
    {"*at::native::*indexSelect*", no, kNoProduct},
    {"*at::native::*dropout_kernel*", no, kNoProduct},
    {"triton_poi_fused*", no, "Inductor's kernels of this kind work element by element"},
    {"triton_[rp]e[dr]_fused*", no, "Inductor's kernels of this kind are reductions"},
    {"MIOpenBatchNorm*", no, kNoProduct},
    {"ncclDevKernel_*", no, kNoProduct},
    {"ncclKernel_*", no, kNoProduct},
});

// Gathers kernels into a row, which takes the rule of the heaviest among those that decide its verdict.
class RowBuilder {
 public:
  void add(const TensorVerdict& verdict, Time time) {
    Time& sum = row_.time[static_cast<size_t>(verdict.use)];
    sum = saturating_add(sum, time);
    const auto weight = std::pair(verdict.use == yes ? 2 : verdict.use == unknown ? 1 : 0, time);
    if (weight <= heaviest_) return;
    heaviest_ = weight;
    row_.use = verdict.use;
    row_.rule = verdict.rule;
  }
  TensorRow named(std::string name) const {
    TensorRow row = row_;
    row.name = std::move(name);
    return row;
  }

 private:
  TensorRow row_;
  std::pair<int, Time> heaviest_{-1, 0};
};

std::vector<TensorRow> largest_first(const std::map<std::string_view, RowBuilder>& builders) {
  std::vector<TensorRow> rows;
  rows.reserve(builders.size());
  for (const auto& [name, builder] : builders) rows.push_back(builder.named(std::string(name)));
  std::ranges::stable_sort(rows, std::greater(), &TensorRow::total);
  return rows;
}

}  // namespace

std::string_view to_string(TensorUse use) { return use == yes ? "yes" : use == no ? "no" : "unknown"; }

TensorVerdict judge_tensor_use(const std::string& kernel, uint32_t compute_capability) {
  if (compute_capability != 0 && compute_capability < kVolta) return {no, "the device has none"};
  // Enough for any library's name, and it bounds the cost of a glob with many stars.
  constexpr size_t kLongestJudged = 4096;
  const std::string name = kernel.substr(0, kLongestJudged);
  for (const NameRule& rule : kRules) {
    if (matches_glob(rule.glob, name))
      return {rule.use, fmt::format("{}: {}", rule.glob, rule.meaning),
              rule.is_matrix_product && compute_capability != 0};
  }
  return {unknown, "no rule knows this name"};
}

Time TensorRow::total() const { return saturating_add(saturating_add(time[0], time[1]), time[2]); }

void TensorCores::command(const model::Command& command) {
  const model::Site& site = *command.site;
  if (!can_judge(site) || site.communicates || command.status != model::Status::ok) return;
  std::optional<Time>& time = time_of_site_.get(site);
  time = saturating_add(time.value_or(0), command.duration);
}

const TensorVerdict& TensorCores::verdict(const model::Site& site) {
  return *verdict_of_site_.get(site, [&] {
    const uint32_t capability = site.queue->device->compute_capability;
    const auto [entry, is_new] = verdicts_.try_emplace({site.name, capability});
    if (is_new) entry->second = judge_tensor_use(*site.name, capability);
    return &entry->second;
  });
}

TensorReport TensorCores::report(const model::Model& model) {
  RowBuilder all;
  std::map<std::string_view, RowBuilder> kernels, operators;
  for (const model::Site& site : model.sites) {
    const std::optional<Time> time = time_of_site_.get(site);
    if (!time) continue;
    all.add(verdict(site), *time);
    kernels[*site.name].add(verdict(site), *time);
    if (site.operators) operators[*site.operators].add(verdict(site), *time);
  }
  return {all.named(""), largest_first(kernels), largest_first(operators)};
}

}  // namespace clprof::analysis
