#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// A line builds a program again and again.
class BuildInLoop final : public Rule {
 public:
  explicit BuildInLoop(const Context& context)
      : Rule(context, {.rule = "build_in_loop", .count = 2, .percent = 5}) {}

  // Frameworks do much around a build, and drivers finish it at the first launch, so all of the gap is its
  // cost.
  bool take_gap(const Gap& gap, Time&) override {
    constexpr uint64_t kFewestBuilds = 3;
    constexpr Time kMostHostPerBuild = 10;
    if (gap.builds_on_line < kFewestBuilds || gap.build.time < gap.host / kMostHostPerBuild) return false;
    if (is_steady(gap))
      claim({.time = gap.build.time + gap.host + gap.latency,
             .count = 1,
             .inside = gap.build.time,
             .site = gap.build.site});
    return true;
  }

 private:
  Words words(const Finding& found) const override {
    return {"A build is repeated" + found.at(),
            fmt::format("{} held up a launch {}, for {} each time, of which {} was in the call itself.",
                        found.name(), found.times(), found.mean(found.time), found.mean(found.inside)),
            "Build once before the loop and keep the kernel. Pass what varies as an argument, not in the "
            "source."};
  }
};

}  // namespace clprof::analysis::rules
