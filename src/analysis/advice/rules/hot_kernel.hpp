#pragma once

#include "analysis/advice/rule.hpp"
#include "support/text.hpp"

namespace clprof::analysis::rules {

// One kernel takes much of the time. Other rules may claim the same time, so this one keeps nothing from
// them.
class HotKernel final : public Rule {
 public:
  static constexpr std::string_view kName = "hot_kernel";

  explicit HotKernel(const Context& context)
      : Rule(context, {.rule = kName, .count = 1, .percent = 7, .per = Per::kernel}) {}

  bool take_work(const Work& work) override {
    device_time_ = saturating_add(device_time_, work.duration);
    if (is_judged(*work.site)) claim({.count = 1, .inside = work.duration, .site = work.site});
    return false;
  }

  // Time that it shares with another kernel would not be saved.
  bool take_interval(const Interval& interval) override {
    if (interval.reason.cause == Cause::kernel && is_judged(*interval.reason.site))
      claim({.time = interval.until - interval.from, .site = interval.reason.site});
    return false;
  }

 private:
  // Sampling leaves out most of a kernel's launches.
  static bool is_judged(const model::Site& site) { return site.kind == model::Kind::kernel && !site.family; }

  Time saving(const Finding& found, Time slack) const override {
    return if_shorter(found, std::min(found.time, found.inside) / 2) - slack;
  }

  Words words(const Finding& found) const override {
    const std::string shape = context().shapes.describe(*found.site);
    const model::Frame* const frame = found.main_site->library_frame;
    const std::string library = frame ? printable(symbols::short_source(*frame, *found.site->process)) : "";
    const std::string all = format_duration(found.inside),
                      time = found.count == 1
                                 ? all
                                 : fmt::format("{} each and {} in all", found.mean(found.inside), all);
    return {.title = fmt::format("{} takes {:.0f}% of the device time{}", found.name(),
                                 percent_of(found.inside, device_time_), found.at()),
            .evidence = fmt::format("In the steady state it ran {}, for {}{}{}.{} The "
                                    "saving is that of halving it.",
                                    found.times(), time, shape.empty() ? "" : ", with ", shape,
                                    library.empty() ? "" : " It is launched through " + library + "."),
            .change = "Make this kernel faster, give it less to do, or launch it less often.",
            .kernel = found.site->name};
  }

  Time device_time_ = 0;
};

}  // namespace clprof::analysis::rules
