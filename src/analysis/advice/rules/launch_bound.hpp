#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The host cannot launch commands as fast as the device runs them. This takes the gaps that no other rule
// has.
class LaunchBound final : public Rule {
 public:
  explicit LaunchBound(const Context& context)
      : Rule(context, {.rule = "launch_bound", .count = 50, .percent = 10, .per = Per::device}) {}

  bool take_gap(const Gap& gap, Time& left) override {
    // A longer latency is the driver compiling or loading, which fewer launches would not spare.
    constexpr Time kLongestLatency = 200'000;
    const Time time = left - std::max<Time>(gap.latency - kLongestLatency, 0);
    return is_steady(gap) && claim({.time = time, .count = 1, .site = gap.next.site});
  }

 private:
  Words words(const Finding& found) const override {
    return {"The loop is bound by its launches" + found.at(),
            fmt::format("The device idled {} for {} while the next command was on its way, and ran kernels "
                        "for {} in all.",
                        found.times(), found.mean(found.time),
                        format_duration(found.ledger->total(Phase::steady, Cause::kernel))),
            "Launch fewer, larger kernels: fuse those that follow each other, or give each more data. " +
                found.by_api(
                    {.opencl = "Or record the loop's body once, in a command buffer (cl_khr_command_buffer).",
                     .cuda = found.in_python("Or replay the loop's body as a CUDA graph; in PyTorch, "
                                             "torch.compile(mode=\"reduce-overhead\") does both.",
                                             "Or replay the loop's body as a CUDA graph.")})};
  }
};

}  // namespace clprof::analysis::rules
