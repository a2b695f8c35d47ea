#pragma once

#include "analysis/advice/rules/small_copies.hpp"
#include "support/text.hpp"

namespace clprof::analysis::rules {

// Copies take much of the time, and no other rule says what is wrong with them. It keeps nothing from those.
class LargeCopies final : public Rule {
 public:
  static constexpr std::string_view kName = "large_copies";

  explicit LargeCopies(const Context& context)
      : Rule(context, {.rule = kName, .count = 1, .percent = 20, .per = Per::device}) {}

  bool take_interval(const Interval& interval) override {
    const model::Site* const site = interval.reason.site;
    if (interval.reason.cause == Cause::transfer &&
        (site->kind == model::Kind::migrate ||
         (model::is_copy(site->kind) && interval.bytes >= SmallCopies::kSmall)))
      claim(Claim::of_copy(interval));
    return false;
  }

 private:
  Time saving(const Finding& found, Time slack) const override {
    return if_shorter(found, found.time / 2) - slack;
  }

  Words words(const Finding& found) const override {
    const bool is_paging = found.site->kind == model::Kind::migrate;
    return {fmt::format("{} take {:.0f}% of the steady state{}", is_paging ? "Migrations" : "Copies",
                        percent_of(found.time, found.ledger->wall(Phase::steady)), found.at()),
            fmt::format("{} of them took {}, in which no kernel ran. The longest is '{}'. The saving is that "
                        "of halving them.",
                        format_count(found.count), format_duration(found.time), printable(*found.site->name)),
            is_paging
                ? "Move the data before the kernel needs them, and leave them on the device."
                : "Keep the data where they are used, copy only what has changed, or use a narrower type."};
  }
};

}  // namespace clprof::analysis::rules
