#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device idles while the host allocates or frees memory.
class AllocationInLoop final : public Rule {
 public:
  explicit AllocationInLoop(const Context& context)
      : Rule(context, {.rule = "allocation_in_loop", .count = 5, .percent = 5}) {}

  bool take_interval(const Interval& interval) override {
    return interval.reason.cause == Cause::allocation &&
           claim({.time = context().calendar.recorded(interval.from, interval.until),
                  .count = interval.is_new,
                  .site = interval.reason.site});
  }

 private:
  Words words(const Finding& found) const override {
    return {"Memory is allocated in a loop" + found.at(),
            fmt::format("The device idled in {} {}, for {} each time.", found.name(), found.times(),
                        found.mean(found.time)),
            fmt::format("Allocate once before the loop and reuse the memory, or use a pool ({}).",
                        found.by_api({.opencl = "in PyOpenCL, pyopencl.tools.MemoryPool",
                                      .cuda = "cudaMallocAsync"}))};
  }
};

}  // namespace clprof::analysis::rules
