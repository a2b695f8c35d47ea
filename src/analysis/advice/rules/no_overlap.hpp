#pragma once

#include "analysis/advice/rules/pageable_copies.hpp"

namespace clprof::analysis::rules {

// Large copies to and from the host hardly ever run beside a kernel.
class NoOverlap final : public Rule {
 public:
  explicit NoOverlap(const Context& context)
      : Rule(context, {.rule = "no_overlap", .count = 5, .percent = 10, .per = Per::device}) {}

  bool take_work(const Work& work) override {
    if (PageableCopies::is_large(*work.site, work.bytes))
      copy_time_ = saturating_add(copy_time_, work.duration);
    return false;
  }

  bool take_interval(const Interval& interval) override {
    if (!PageableCopies::is_large(interval)) return false;
    time_alone_ += interval.until - interval.from;
    return !PageableCopies::is_pageable(*interval.reason.site) && claim(Claim::of_copy(interval));
  }

 private:
  // Copies can hide only behind as much kernel time as there is.
  Time saving(const Finding& found, Time) const override {
    const bool some_overlap = time_alone_ < copy_time_ / 10 * 9;
    return some_overlap ? 0 : std::min(found.time, found.ledger->total(Phase::steady, Cause::kernel));
  }

  Words words(const Finding& found) const override {
    return {
        "Copies never overlap kernels" + found.at(),
        fmt::format("{} copies between host and device took {}, in which no kernel ran.",
                    format_count(found.count), format_duration(found.time)),
        fmt::format(
            "Copy the next pass's data on a second {} while this pass computes, with two buffers in turn.",
            found.api().queue)};
  }

  Time copy_time_ = 0;
  Time time_alone_ = 0;
};

}  // namespace clprof::analysis::rules
