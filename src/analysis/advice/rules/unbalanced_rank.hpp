#pragma once

#include "analysis/advice/rule.hpp"
#include "analysis/ranks.hpp"

namespace clprof::analysis::rules {

// One rank has more device time than the others. This is about the whole job, and so looks at no device's
// gaps.
class UnbalancedRank final : public model::Visitor {
 public:
  explicit UnbalancedRank(const model::Trace& trace) : model_(trace.model()), ranks_(trace) {}

  void command(const model::Command& command) override {
    ranks_.command(command);
    if (command.status != model::Status::ok) return;
    Time& total = time_of_site_.get(*command.site);
    total = saturating_add(total, command.duration);
  }

  bool has_ranks() const { return ranks_.spread().has_value(); }

  // `steady` is the longest steady state of any device.
  std::optional<Advice> advise(Time steady, Places& places) {
    constexpr Threshold kThreshold{.rule = "unbalanced_rank", .percent = 5};
    constexpr Time kEvenWithin = 10;  // a tenth of the median
    const std::optional<RankSpread> spread = ranks_.spread();
    if (!spread) return std::nullopt;
    const auto [rank, total] = spread->slowest;
    const Time saves = total - spread->median;
    if (saves <= spread->median / kEvenWithin || !kThreshold.is_met(saves, steady)) return std::nullopt;
    return Advice{
        .rule = kThreshold.rule,
        .place = places.of(busiest_site(rank)),
        .saves = saves,
        .title = fmt::format("Rank {} has more device work than the others", rank),
        .evidence =
            fmt::format("Its commands took {}, against a median of {} over {}.", format_duration(total),
                        format_duration(spread->median), counted(spread->ranks, "rank")),
        .change = fmt::format("Give it a smaller share of the problem. If the shares are equal, its device "
                              "is slower or shared: compare `clprof summary --rank {}` with another rank's.",
                              rank)};
  }

 private:
  const model::Site* busiest_site(uint32_t rank) {
    const model::Site* busiest = nullptr;
    for (const model::Site& site : model_.sites) {
      const Time time = time_of_site_.get(site);
      if (site.process->rank == rank && (!busiest || time > time_of_site_.get(*busiest))) busiest = &site;
    }
    return busiest;
  }

  const model::Model& model_;
  RankTotals ranks_;
  model::PerIndex<Time> time_of_site_;
};

}  // namespace clprof::analysis::rules
