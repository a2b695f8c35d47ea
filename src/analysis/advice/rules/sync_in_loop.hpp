#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// A wait or a blocking copy lets the queue run empty, again and again.
class SyncInLoop final : public Rule {
 public:
  explicit SyncInLoop(const Context& context)
      : Rule(context, {.rule = "sync_in_loop", .count = 5, .percent = 5}) {}

  bool take_gap(const Gap& gap, Time& left) override {
    if (!is_steady(gap)) return false;
    if (gap.follows_wait()) return claim({.time = left, .count = 1, .site = gap.wait.site});
    // The gap before a blocking copy is its cost too, but it is counted with the gap after it.
    return gap.next.site->holds_host() && claim({.time = left, .site = gap.next.site});
  }

 private:
  Time saving(const Finding& found, Time slack) const override { return found.time - slack; }

  Words words(const Finding& found) const override {
    const bool is_copy = found.site->kind != model::Kind::sync;
    if (const std::optional<HiddenWait> hidden = hidden_wait(*found.site)) {
      return {fmt::format("A {} inside {} drains the device{}", is_copy ? "blocking copy" : "wait",
                          hidden->library, found.at()),
              fmt::format("The line does not wait itself, but {} does, with {}. That let the queue run empty "
                          "{}, and the device then idled for {} each time.",
                          hidden->waiting, found.name(), found.times(), found.mean(found.time)),
              fmt::format("Call {} less often, with more work each time, or do that work without it.",
                          hidden->entry)};
    }
    return {fmt::format("A {} in a loop drains the device{}", is_copy ? "blocking copy" : "wait", found.at()),
            fmt::format("{} let the queue run empty {}. The device then idled for {} each time, until the "
                        "host had woken and launched again.",
                        found.name(), found.times(), found.mean(found.time)),
            change(found, is_copy)};
  }

  static std::string change(const Finding& found, bool is_copy) {
    const std::string on_copies = fmt::format(
        "Keep the values on the device and copy them once after the loop, or every so many passes. Or copy "
        "without blocking ({}), and wait for its event a pass later.",
        found.in_python("is_blocking=False", "CL_FALSE"));
    const std::string on_cuda = fmt::format(
        "Wait once after the loop, or every so many passes.{}",
        found.in_python(
            " In PyTorch, .item(), .cpu(), printing a tensor and .to(device) without non_blocking=True all "
            "wait.",
            is_copy ? " Or copy asynchronously into pinned memory, and wait for an event a pass later."
                    : ""));
    return found.by_api(
        {.opencl = is_copy ? std::string_view(on_copies)
                           : "Wait once after the loop: an in-order queue keeps the order by itself.",
         .cuda = on_cuda});
  }
};

}  // namespace clprof::analysis::rules
