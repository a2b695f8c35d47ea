#pragma once

#include "analysis/advice/rules/small_copies.hpp"

namespace clprof::analysis::rules {

// Large copies go through pageable memory, while no kernel runs.
class PageableCopies final : public Rule {
 public:
  explicit PageableCopies(const Context& context)
      : Rule(context, {.rule = "pageable_copies", .count = 3, .percent = 5}) {}

  static bool is_large(const model::Site& site, uint64_t bytes) {
    return (site.kind == model::Kind::copy_h2d || site.kind == model::Kind::copy_d2h) &&
           bytes >= SmallCopies::kSmall;
  }
  static bool is_large(const Interval& interval) {
    return interval.reason.cause == Cause::transfer && is_large(*interval.reason.site, interval.bytes);
  }
  static bool is_pageable(const model::Site& site) {
    return site.from_memory == model::Memory::pageable || site.to_memory == model::Memory::pageable;
  }

  bool take_interval(const Interval& interval) override {
    return is_large(interval) && is_pageable(*interval.reason.site) && claim(Claim::of_copy(interval));
  }

 private:
  Words words(const Finding& found) const override {
    return {
        "Copies use pageable memory" + found.at(),
        fmt::format("{} copies of {} on average ran at {}/s, for {} in which no kernel ran.",
                    format_count(found.count), found.mean_size(),
                    format_bytes(static_cast<double>(found.bytes) * 1e9 / static_cast<double>(found.time)),
                    format_duration(found.time)),
        found.by_api(
            {.opencl =
                 "Copy through a mapped buffer made with CL_MEM_ALLOC_HOST_PTR, which the driver can pin.",
             .cuda = found.in_python(
                 "Pin the host memory (cudaMallocHost; in PyTorch, pin_memory=True) and copy "
                 "asynchronously (non_blocking=True).",
                 "Pin the host memory (cudaMallocHost) and copy asynchronously (cudaMemcpyAsync).")})};
  }
};

}  // namespace clprof::analysis::rules
