#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// Matrix products run on the ordinary cores of a device that has tensor cores.
class NoTensorCores final : public Rule {
 public:
  explicit NoTensorCores(const Context& context)
      : Rule(context, {.rule = "no_tensor_cores", .count = 1, .percent = 10, .per = Per::device}) {}

  bool take_work(const Work& work) override {
    // Tensor cores have up to eight times the ordinary cores' speed on fp32 data.
    constexpr double kSaving = 7.0 / 8;
    if (!work.is_alone || !TensorCores::can_judge(*work.site) ||
        !context().tensor_cores.verdict(*work.site).could_use)
      return false;
    return claim({.time = static_cast<Time>(static_cast<double>(work.duration) * kSaving),
                  .count = 1,
                  .inside = work.duration,
                  .site = work.site});
  }

 private:
  Time saving(const Finding& found, Time) const override { return if_shorter(found, found.time); }

  Words words(const Finding& found) const override {
    return {
        "Matrix products run off the tensor cores" + found.at(),
        fmt::format("They took {}; the longest is {}.", format_duration(found.inside), found.name()),
        fmt::format(
            "Where the precision allows, use TF32, bf16 or fp16, with sizes that are multiples of 8. In {}.",
            found.in_python("PyTorch: torch.autocast, or torch.set_float32_matmul_precision(\"high\")",
                            "cuBLAS: cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH")),
        nullptr, found.site->name};
  }
};

}  // namespace clprof::analysis::rules
