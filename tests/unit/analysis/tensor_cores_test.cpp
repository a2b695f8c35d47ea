#include "analysis/tensor_cores/tensor_cores.hpp"

#include <gmock/gmock.h>

namespace clprof::analysis {
namespace {

using model::Api;
using model::judge_tensor_use;
using model::Kind;
using model::Time;
using testing::ElementsAre;

TEST(TensorCores, GoByNamesThatAreKnown) {
  using enum model::TensorUse;
  for (const auto& [name, use] : std::initializer_list<std::pair<const char*, model::TensorUse>>{
           {"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma_aligna4", no},
           {"sm80_xmma_gemm_tf32f32_tf32f32_f32_nn_n_tilesize128x128x16_stage4_warpsize2x2x1_tensor16x8x8",
            yes},
           {"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_warpgroupsize1x1x1_execute", yes},
           {"sm100_xmma_gemm_of_a_new_kind", unknown},
           {"void cutlass::Kernel2<cutlass_80_simt_sgemm_128x64_8x5_tn_align1>(Params)", no},
           {"void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64_16x6_tn_align4>(Params)", yes},
           {"void xmma::init_device_workspace_kernel<cutlass_80_tensorop_s1688gemm>(Params)", no},
           {"volta_sgemm_128x64_nn", no},
           {"volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn", yes},
           {"void at::native::vectorized_elementwise_kernel<4, Functor>(int)", no},
           {"my_sgemm", unknown},
           {"my_tensorop_wmma", unknown},
           {"triton_tem_fused_mm_0", unknown}}) {
    const model::TensorVerdict verdict = judge_tensor_use(name, 90);
    EXPECT_EQ(verdict.use, use) << name << ": " << verdict.rule;
    EXPECT_NE(verdict.rule, "");
  }
  EXPECT_EQ(judge_tensor_use("my_sgemm", 61).use, no);
  EXPECT_FALSE(judge_tensor_use("maxwell_sgemm_128x64_nn", 61).could_use);
}

TEST(TensorCores, AnOperatorUsesThemIfAnyOfItsKernelsDoes) {
  model::Model model;
  const model::Queue& queue =
      model.add(model::Queue{.device = &model.add(model::Device{.compute_capability = 90})});
  TensorCores cores;
  const auto run = [&](const char* operation, const char* kernel, Time duration) {
    cores.command({.site = &model.add(model::Site{.api = Api::cuda,
                                                  .kind = Kind::kernel,
                                                  .queue = &queue,
                                                  .name = model.intern(kernel),
                                                  .operators = model.intern(operation)}),
                   .duration = duration});
  };
  run("aten::conv2d", "cudnn::nchwToNhwcKernel", 50);
  run("aten::conv2d", "nvjet_tst", 30);
  run("aten::mm", "volta_sgemm_32x32_nn", 20);
  run("custom", "volta_sgemm_32x32_nn", 5);
  run("custom", "mine", 1);
  std::vector<std::string> rows;
  for (const TensorRow& row : cores.report(model).operators)
    rows.push_back(row.name + " " + std::string(to_string(row.use)) + " " +
                   std::to_string(row.time_of(model::TensorUse::yes)));
  EXPECT_THAT(rows, ElementsAre("aten::conv2d yes 30", "aten::mm no 0", "custom unknown 0"));
}

}  // namespace
}  // namespace clprof::analysis
