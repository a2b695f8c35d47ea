// The one table of what the names of operators and kernels mean.
#pragma once

#include <array>

#include "model/families.hpp"

namespace clprof::model::family_rules {

using enum Family;

// What a name shows about tensor cores.
struct Cores {
  TensorUse use = TensorUse::unknown;
  const char* reason = nullptr;  // null if it shows nothing
  bool could_use = false;
};
constexpr Cores uses(const char* reason) { return {TensorUse::yes, reason}; }
inline constexpr Cores kHelper{TensorUse::no, "it only prepares or gathers a product's data"};
inline constexpr Cores kNoProduct{TensorUse::no, "it is not a matrix product"};
inline constexpr Cores kPlainProduct{TensorUse::no, "a matrix product on the ordinary cores", true};
inline constexpr Cores kInstruction = uses("it is named after the shape of a tensor-core instruction");

enum class Subject : uint8_t {
  kernel,
  operation,
  enclosing,  // an operator whose family holds for all the operators inside it
};
using enum Subject;

struct Rule {
  Subject subject;
  // Patterns in lower case, between spaces. One matches any part of a name, unless ^ or $ ties it to an end,
  // and * stands for any text. After a !, it keeps the row from matching. A kernel's name is without its
  // parameters, and an operator's without the last underscore of "aten::add_".
  std::string_view patterns;
  Family family = other;  // `other` leaves it to a later row
  Cores cores{};
};

// The family and the cores each come from the first row that matches and gives them.
inline constexpr auto kRules = std::to_array<Rule>({
    {enclosing,
     "scaled_dot_product flash_attn flashattn _attention_forward _attention_backward "
     "::unified_attention ::flex_attention ::paged_attention fusion_attention",
     attention},
    {operation, "::*convolution ::conv1d ::conv2d ::conv3d ::conv_transpose _conv2d _conv3d _conv_depthwise",
     convolution},
    {operation,
     "::mm$ ::bmm$ ::addmm$ ::addbmm$ ::baddbmm$ ::mv$ ::addmv$ ::dot$ ::vdot$ ::matmul$ ::linear$ "
     "::_addmm_activation$ ::*_mm$ ::*_scaled_mm",
     matmul},
    {operation,
     "::*batch_norm ::*layer_norm ::*layernorm ::*group_norm ::*instance_norm ::*rms_norm ::*rmsnorm "
     "::*weight_norm aten::*softmax",
     normalization},
    {operation,
     "aten::copy$ aten::_to_copy$ aten::clone$ aten::cat$ aten::_cat$ aten::_foreach_copy$ _chunk_cat$ "
     "aten::*_copy$ aten::index$ aten::index_select$ aten::_index_put_impl$ aten::gather$ "
     "aten::scatter$ aten::embedding$ aten::flip$ aten::roll$ aten::*_pad1d aten::*_pad2d "
     "aten::im2col$",
     copy},
    {operation, "aten::_foreach_ aten::_fused_adam aten::_fused_sgd aten::_fused_adagrad aten::_amp_",
     optimizer},
    {operation,
     "aten::sum$ aten::mean$ aten::prod$ aten::amax$ aten::amin$ aten::argmax$ aten::argmin$ aten::var "
     "aten::std aten::norm$ _vector_norm$ aten::any$ aten::all$ aten::cumsum$ aten::cumprod$ "
     "aten::sort$ aten::topk$ aten::nonzero$ aten::*unique aten::*_pool aten::*_loss "
     "aten::*embedding_bag aten::embedding_dense_backward aten::scatter_add aten::index_add",
     reduction},

    // Only libraries' own names, since a program's "block_all_reduce" stays on its device. RCCL's kernels are
    // named as NCCL's are. DeepEP's library also has a kernel that only plans.
    {kernel,
     "^nccldevkernel ^ncclkernel ^ncclsym ^rccl*kernel ^mscclkernel mscclpp:: ^hcom_ ^hccl ^nvshmemi_ "
     "deep_ep::*dispatch< deep_ep::*combine< deep_ep::*notify deep_ep::*barrier "
     "cross_device_reduce_ quickreduce::allreduce multimem_all_ multimem_one_shot_ "
     "one_shot_all_reduce two_shot_all_reduce shotallreducekernel allreduce_fusion_kernel",
     communication, kNoProduct},

    // Helpers come before products, as their template arguments name the products that they serve.
    {kernel, "init_device_workspace_kernel xmma_*_ffma_*_execute_split_k_kernel", other, kHelper},
    {kernel, "reducesplitk splitkreduce_kernel", matmul, kHelper},
    {kernel,
     "cudnn::winograd_nonfused:: computeoffsetskernel cudnn::*scalepackedtensor_kernel "
     "^batched_transpose_ ^subtensoropwith kern_precompute_indices nchwtonhwckernel nhwctonchwkernel",
     convolution, kHelper},
    {kernel,
     "xmma_*_execute_split_k_kernel",
     other,
     {TensorUse::unknown, "the second pass of a split product"}},

    {kernel, "flash::flash_fwd_kernel flash::flash_bwd_kernel", attention,
     uses("FlashAttention needs tensor cores")},
    {kernel, "^fmhasm1", attention, uses("TensorRT-LLM's attention needs tensor cores")},
    {kernel, "cudnn_generated_*_wgmma_", other, uses("it is named after Hopper's tensor-core instruction")},
    {kernel, "cutlass*_tensorop_ cutlass*mmatensorop", other, uses("CUTLASS's tensor-core class")},
    // "xmma" alone proves nothing: plain fp32 products have it too.
    {kernel, "cutlass*_simt_ cutlass*mmasimt xmma_*_ffma_ xmma_*_f32f32_f32f32_f32_", other, kPlainProduct},
    {kernel, "xmma_*_tensor8x xmma_*_tensor16x 884gemm 1688gemm 16816gemm 8816gemm 16832gemm", other,
     kInstruction},
    {kernel, "884cudnn 1688cudnn 8816cudnn", convolution, kInstruction},
    {kernel, "xmma_*_warpgroupsize", other, uses("warp groups are how Hopper drives its tensor cores")},
    {kernel, "^bmm_*_m128x ^bmm_*_m256x ^bmm_*_m64x", matmul, uses("TensorRT-LLM's products for Blackwell")},
    {kernel, "^nvjet_", matmul, uses("cuBLAS's tensor-core products for Hopper and later")},
    {kernel, "^cijk_*_mi4x ^cijk_*_mi16x ^cijk_*_mi32x _mfma*_kernel", other,
     uses("it is named after an instruction of AMD's matrix cores")},
    {kernel, "^igemm_*_gtcx", convolution, uses("MIOpen's convolutions for AMD's matrix cores")},
    {kernel, "ck::*_xdl", other, uses("XDL is Composable Kernel's word for AMD's matrix cores")},
    {kernel,
     "^cijk_a*_b*_mt ^maxwell_sgemm_ ^maxwell_dgemm_ ^maxwell_cgemm_ ^maxwell_zgemm_ ^volta_sgemm_ "
     "^volta_dgemm_ ^volta_cgemm_ ^volta_zgemm_ ^ampere_sgemm_ ^ampere_dgemm_ ^ampere_cgemm_ "
     "^ampere_zgemm_",
     matmul, kPlainProduct},
    {kernel, "_scudnn_ _convolve_sgemm< dgrad*_engine wgrad*_engine", convolution, kPlainProduct},
    {kernel,
     "gemv2n_kernel gemv2t_kernel gemvx::kernel",
     matmul,
     {TensorUse::no, "a product of a matrix and a vector"}},

    // Inductor names a kernel after all that it has fused, which may be only the neighbours of a product.
    {kernel,
     "^triton_poi_fused",
     elementwise,
     {TensorUse::no, "Inductor's kernels of this kind work element by element"}},
    {kernel,
     "^triton_red_fused ^triton_per_fused",
     other,
     {TensorUse::no, "Inductor's kernels of this kind are reductions"}},
    {kernel,
     "^triton_red_*_norm ^triton_per_*_norm ^triton_red_*softmax ^triton_per_*softmax ^triton_red_*rsqrt "
     "^triton_per_*rsqrt",
     normalization},
    {kernel, "^triton_red_ ^triton_per_", reduction},

    {kernel,
     "at::native::*direct_copy_kernel at::native::*16_copy_kernel catarraybatchedcopy "
     "at::native::*gather_kernel< at::native::*indexselect at::native::index_elementwise_kernel",
     copy, kNoProduct},
    {kernel, "multi_tensor_apply_kernel<", optimizer, kNoProduct},
    {kernel,
     "at::native::*elementwise_kernel at::native::*distribution_elementwise_ at::native::*dropout_kernel",
     elementwise, kNoProduct},
    {kernel, "at::native::reduce_kernel< at::native::*_pool at::native::*nll_loss_", reduction, kNoProduct},
    {kernel,
     "at::native::*_norm_ at::native::*softmax ::softmax_warp_ cudnn::bn_fw_ cudnn::bn_bw_ ^miopenbatchnorm",
     normalization, kNoProduct},

    // The words that any library uses.
    {kernel,
     "attention attn fmha flash_fwd flash_bwd flash:: _sdpa_ mla_ flashinfer::*prefill flashinfer::*decode "
     "flashinfer::*mergestates",
     attention},
    {kernel,
     "convolution convolve conv1d conv2d conv3d _conv_ fprop dgrad wgrad winograd fft2d_ im2col col2im",
     convolution},
    {kernel,
     "!fbgemm gemm gemv matmul ^cijk_ ^triton_tem_*mm marlin fused_moe_kernel wvsplitk ^bmm_ "
     "epilogue::impl::",
     matmul},
    {kernel,
     "layernorm layer_norm rmsnorm rms_norm batchnorm batch_norm groupnorm group_norm softmax "
     "rowwisemoments gammabetabackward",
     normalization},
    {kernel, "aclnnforeach adam adagrad _sgd _lamb_ rmsprop", optimizer},
    {kernel,
     "elementwise act_and_mul silu gelu relu swiglu sigmoid rotary _rope dropout quant axpy aclnn*_add$ "
     "aclnn*_sub$ aclnn*_mul$ aclnn*div$ aclnn*_neg$ aclnn*_pow$ aclnn*sqrt$ aclnn*_exp$ aclnn*_tanh$ "
     "aclnn*_fill$ aclnn*_zeroslike$ aclnn*_oneslike$",
     elementwise},
    {kernel,
     "reduce reduction topk argmax radixsort devicescan cumsum pooling maxpool avgpool embedding_bag "
     "embeddingbag "
     "split_embedding cross_entropy moe::*finalize _routing ::routing ^_sum_",
     reduction},
    {kernel,
     "copy memcpy memset fillbuffer transpose permute concat gather scatter reshape_and_cache store_kvcache "
     "transdata tensormove aclnn*_cast$ aclnn*_slice$",
     copy},
});

}  // namespace clprof::model::family_rules
