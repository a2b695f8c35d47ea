#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// Many copies that are mostly their fixed cost, with the gaps before and between them.
class SmallCopies final : public Rule {
 public:
  explicit SmallCopies(const Context& context)
      : Rule(context, {.rule = "small_copies", .count = 50, .percent = 5, .per = Per::device}) {}

  static constexpr uint64_t kSmall = 64 << 10;

  bool take_interval(const Interval& interval) override {
    return interval.reason.cause == Cause::transfer && is_small({interval.reason.site, interval.bytes}) &&
           claim(Claim::of_copy(interval));
  }

  bool take_gap(const Gap& gap, Time& left) override {
    const bool is_of_wait = gap.follows_wait() || gap.next.site->holds_host();
    return is_steady(gap) && is_small(gap.next) && (is_small(gap.before) || !is_of_wait) &&
           claim({.time = left, .site = gap.next.site});
  }

 private:
  static bool is_small(const Gap::Neighbour& command) {
    return command.site && model::is_copy(command.site->kind) && command.bytes != 0 && command.bytes < kSmall;
  }

  Words words(const Finding& found) const override {
    return {"Many small copies" + found.at(),
            fmt::format("{} copies of {} on average took {}, and the device idled for {} before them.",
                        format_count(found.count), found.mean_size(), format_duration(found.inside),
                        format_duration(found.time - found.inside)),
            "Gather the data in one buffer and copy it once. Pass single values as kernel arguments, and let "
            "kernels write results where they belong."};
  }
};

}  // namespace clprof::analysis::rules
