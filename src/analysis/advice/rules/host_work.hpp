#pragma once

#include "analysis/advice/host_words.hpp"
#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device waits while the program runs code of its own.
class HostWork : public Rule {
 public:
  // Less time than this between two calls is the cost of launching.
  static constexpr Time kShortest = 200'000;

  explicit HostWork(const Context& context,
                    Threshold threshold = {.rule = "host_work", .count = 1, .percent = 5, .per = Per::line})
      : Rule(context, threshold) {}

  bool take_gap(const Gap& gap, Time& left) override {
    if (is_steady(gap) && !gap.is_mostly_loading()) take_host_time(gap, left);
    return false;
  }

  void take_last_gap(const Gap& gap) override {
    if (is_steady(gap) && gap.longest_host.time >= kShortest)
      claim({.time = gap.host,
             .count = 1,
             .site = gap.longest_host.site,
             .follows_site = true,
             .running = gap.running});
  }

 protected:
  void take_host_time(const Gap& gap, Time& left) {
    if (gap.longest_host.time < kShortest) return;
    claim(
        {.time = gap.host, .count = 1, .site = gap.next.site, .wait = gap.wait.site, .running = gap.running},
        gap.longest_host.site);
    left -= gap.host;
  }

  Words words_about(std::string_view who, const Finding& found) const {
    const std::string between = Part{.cause = Cause::host,
                                     .place = found.follows_site ? nullptr : found.place,
                                     .after = found.follows_site ? found.place : found.after}
                                    .describe();
    const HostWords host(found.running, found.time, context().places);
    const std::string gaps =
        found.count == 1 ? ""
                         : fmt::format(" ({} of {})", counted(found.count, "gap"), found.mean(found.time));
    if (host.was_held()) {
      static const Place kNoLine;
      return {fmt::format("{} waits for a thread that has no processor", who),
              fmt::format("It had nothing to run for {}{}.{}", format_duration(found.time), gaps,
                          host.evidence()),
              "Give the process more cores, or run fewer threads and processes on them.", &kNoLine};
    }
    return {
        fmt::format("{} waits for {}{}", who, host.line() ? "host code" : between, host.most()),
        fmt::format("It had nothing to run for {}{}, while {}.{}", format_duration(found.time), gaps,
                    host.line() ? "the program ran " + between + (found.is_joined ? ", and elsewhere" : "")
                                : "the host was outside the GPU's API",
                    host.evidence()),
        fmt::format("Shorten {}, move it to another thread, or launch the next work before it.{}{}",
                    host.line() ? "that code" : "the code between these calls", host.hint(),
                    found.wait ? fmt::format(" The {} before it keeps the two from overlapping.",
                                             short_name(*found.wait))
                               : ""),
        host.line()};
  }

 private:
  Words words(const Finding& found) const override { return words_about("The device", found); }
  const Place* blamed(const Finding& found) const override {
    return HostWords(found.running, found.time, context().places).line();
  }
  Time saving(const Finding& found, Time slack) const override { return found.time - slack; }
};

}  // namespace clprof::analysis::rules
