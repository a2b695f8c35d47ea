#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device computes nothing while its rank exchanges data.
class Communication final : public Rule {
 public:
  static constexpr std::string_view kName = "communication";

  explicit Communication(const Context& context)
      : Rule(context, {.rule = kName, .count = 1, .percent = 10}) {}

  bool take_interval(const Interval& interval) override {
    return interval.reason.cause == Cause::communication &&
           claim({.time = context().calendar.recorded(interval.from, interval.until),
                  .count = interval.is_new,
                  .site = interval.reason.site});
  }

 private:
  Time saving(const Finding& found, Time slack) const override { return found.time - slack; }

  Words words(const Finding& found) const override {
    return {fmt::format("No computing hides {}{}", found.name(), found.at()),
            fmt::format("The device had nothing else to run {}, for {} each time.", found.times(),
                        found.mean(found.time)),
            found.site->communicates
                ? fmt::format("Exchange less, or less often, or compute on another stream meanwhile{}.",
                              found.in_python(" (async_op=True in PyTorch)"))
                : "Exchange less, or less often. Or launch work that does not need the result before this "
                  "call, or between a non-blocking call and its wait."};
  }
};

}  // namespace clprof::analysis::rules
