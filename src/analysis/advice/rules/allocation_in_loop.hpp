#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device idles while the host allocates or frees memory.
class AllocationInLoop final : public Rule {
 public:
  explicit AllocationInLoop(const Context& context)
      : Rule(context, {.rule = "allocation_in_loop", .count = 5, .percent = 5}) {}

  bool take_interval(const Interval& interval) override {
    const Time time = context().calendar.recorded(interval.from, interval.until);
    return interval.reason.cause == Cause::allocation &&
           claim({.time = time, .count = interval.is_new, .inside = time, .site = interval.reason.site});
  }

  // A driver frees the last pass's memory in whatever call comes next, so a gap that is mostly allocation is
  // all its cost.
  bool take_gap(const Gap& gap, Time& left) override {
    return is_steady(gap) && gap.allocation.time > left && claim({.time = left, .site = gap.allocation.site});
  }

 private:
  Words words(const Finding& found) const override {
    return {
        "Memory is allocated in a loop" + found.at(),
        fmt::format("The device idled in {} {}, for {} each time, and for {} more around it.", found.name(),
                    found.times(), found.mean(found.inside), found.mean(found.time - found.inside)),
        fmt::format(
            "Allocate once before the loop and reuse the memory, or use a pool ({}).",
            found.by_api({.opencl = "in PyOpenCL, pyopencl.tools.MemoryPool", .cuda = "cudaMallocAsync"}))};
  }
};

}  // namespace clprof::analysis::rules
