#pragma once

#include "analysis/advice/rules/host_work.hpp"

namespace clprof::analysis::rules {

// The program's own code holds the device up between its first kernel and the steady state.
class SlowStart final : public HostWork {
 public:
  explicit SlowStart(const Context& context)
      : HostWork(context, {.rule = "slow_start", .count = 1, .percent = 25, .per = Per::line}) {}

  bool take_gap(const Gap& gap, Time& left) override {
    if (!is_steady(gap)) take_host_time(gap, left);
    return false;
  }
  void take_last_gap(const Gap&) override {}

 private:
  Words words(const Finding& found) const override { return words_about("In start-up, the device", found); }
  Time saving(const Finding& found, Time) const override { return found.time; }
  Time whole(const DeviceLedger& ledger) const override { return ledger.wall(); }
};

}  // namespace clprof::analysis::rules
