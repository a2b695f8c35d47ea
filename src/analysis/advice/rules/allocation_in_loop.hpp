#pragma once

#include <unordered_map>
#include <utility>

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device idles while the host allocates or frees memory.
class AllocationInLoop final : public Rule {
 public:
  explicit AllocationInLoop(const Context& context)
      : Rule(context, {.rule = "allocation_in_loop", .count = 5, .percent = 5}) {}

  bool take_interval(const Interval& interval) override {
    if (interval.reason.cause != Cause::allocation) return false;
    const Time time = context().calendar.recorded(interval.from, interval.until);
    if (time >= kLong &&
        ++long_calls_[context().places.unskipped(*interval.reason.site)] <= kLongCallsOfSetUp)
      return is_set_up_ = true;
    return claim({.time = time, .count = interval.is_new, .inside = time, .site = interval.reason.site});
  }

  // A driver frees the last pass's memory in whatever call comes next, so a gap that is mostly allocation is
  // all its cost.
  bool take_gap(const Gap& gap, Time& left) override {
    if (std::exchange(is_set_up_, false)) return gap.allocation.time > left;
    return is_steady(gap) && gap.allocation.time > left && claim({.time = left, .site = gap.allocation.site});
  }

 private:
  // A library sets itself up in its first call that allocates, and that may take seconds.
  static constexpr Time kLong = 100'000'000;
  static constexpr uint64_t kLongCallsOfSetUp = 3;

  Words words(const Finding& found) const override {
    return {
        "Memory is allocated in a loop" + found.at(),
        fmt::format("The device idled in {} {}, for {} each time, and for {} more around it.", found.name(),
                    found.times(), found.mean(found.inside), found.mean(found.time - found.inside)),
        fmt::format("Allocate once before the loop and reuse the memory, or use a pool ({}).",
                    found.by_api({.opencl = found.in_python("in PyOpenCL, pyopencl.tools.MemoryPool",
                                                            "a list of free buffers, by size"),
                                  .cuda = "cudaMallocAsync"}))};
  }

  std::unordered_map<const Place*, uint64_t> long_calls_;
  bool is_set_up_ = false;  // in the gap that is being shown
};

}  // namespace clprof::analysis::rules
