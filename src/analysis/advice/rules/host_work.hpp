#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device waits while the program runs code of its own.
class HostWork : public Rule {
 public:
  // Less time than this between two calls is the cost of launching.
  static constexpr Time kShortest = 200'000;

  explicit HostWork(const Context& context,
                    Threshold threshold = {.rule = "host_work", .count = 1, .percent = 5})
      : Rule(context, threshold) {}

  bool take_gap(const Gap& gap, Time& left) override {
    if (is_steady(gap)) take_host_time(gap, left);
    return false;
  }

 protected:
  void take_host_time(const Gap& gap, Time& left) {
    if (gap.longest_host.time < kShortest) return;
    claim({.time = gap.host, .count = 1, .site = gap.next.site, .wait = gap.wait.site},
          gap.longest_host.site);
    left -= gap.host;
  }

  static Words words_about(std::string_view who, const Finding& found) {
    const Part part{.cause = Cause::host, .place = found.place, .after = found.after};
    const std::string gaps =
        found.count == 1 ? ""
                         : fmt::format(" ({} of {})", counted(found.count, "gap"), found.mean(found.time));
    return {fmt::format("{} waits for {}", who, part.describe()),
            fmt::format("It had nothing to run for {}{}, while the host was outside the GPU's API.",
                        format_duration(found.time), gaps),
            "Shorten the code between these calls, move it to another thread, or launch the next work before "
            "it." +
                (found.wait ? fmt::format(" The {} before it keeps the two from overlapping.",
                                          short_name(*found.wait))
                            : "")};
  }

 private:
  Words words(const Finding& found) const override { return words_about("The device", found); }
  Time saving(const Finding& found, Time slack) const override { return found.time - slack; }
};

}  // namespace clprof::analysis::rules
