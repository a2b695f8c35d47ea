#pragma once

#include "analysis/advice/host_words.hpp"
#include "analysis/advice/rule.hpp"
#include "analysis/communication/rank_waits.hpp"
#include "analysis/ranks.hpp"

namespace clprof::analysis::rules {

// The other ranks wait for one. This is about the whole job, and so looks at no device's gaps. More device
// time alone is no evidence: that rank may be the one that waits.
class SlowestRank final : public model::Visitor {
 public:
  explicit SlowestRank(const model::Trace& trace) : model_(trace.model()), ranks_(trace) {}

  void command(const model::Command& command) override {
    ranks_.command(command);
    if (command.status != model::Status::ok || command.site->communicates) return;
    Time& total = time_of_site_.get(*command.site);
    total = saturating_add(total, command.duration);
  }

  void host_call(const model::HostCall& call) override { ranks_.host_call(call); }

  std::optional<RankSpread> spread() { return ranks_.spread(); }

  Advice advise(const Straggler& slowest, const Meanwhile& meanwhile, Places& places) {
    const auto [rank, time, collectives, collective] = slowest;
    const Place& where = *places.of(collective);
    const std::string waits =
        fmt::format("The other ranks waited {} for it in {}, longest in {}{}.", format_duration(time),
                    counted(collectives, "collective"), short_name(*collective),
                    where.source.empty() ? "" : " at " + where.label);
    const double busy = std::min(percent_of(meanwhile.device_busy, time), 100.0);
    const bool was_busy = busy > 50;
    if (was_busy && extra_device_time(rank) >= time / 2) {
      return {.rule = "unbalanced_rank",
              .place = places.of(busiest_site(rank)),
              .saves = time,
              .title = fmt::format("The others wait for rank {}, whose device has more work", rank),
              .evidence = fmt::format("{} Its device was busy for {:.0f}% of that time.", waits, busy),
              .change =
                  fmt::format("Give it a smaller share of the problem. If the shares are equal, its device "
                              "is slower or shared: compare `clprof summary --rank {}` with another rank's.",
                              rank),
              .kernel = busiest_site(rank)->name};
    }
    const HostWords host = was_busy ? HostWords(meanwhile.host_alone, meanwhile.time_alone, places)
                                    : HostWords(meanwhile.host, time, places);
    const std::string device =
        was_busy ? "Its device had too little extra work to explain that, but idled earlier in the steps."
                 : fmt::format("Its device was idle for {:.0f}% of that time.", 100 - busy);
    return {
        .rule = "slowest_rank",
        .place = host.line(),
        .saves = time,
        .title = fmt::format("The others wait for rank {}, which is late on the host{}", rank, host.most()),
        .evidence = fmt::format("{} {}{}", waits, device, host.evidence()),
        .change = fmt::format("Shorten that rank's host work, or share it among the ranks: `clprof summary "
                              "--host --rank {}` lists it.{}",
                              rank, host.hint())};
  }

 private:
  // Over that of the rank with the least, which waits longest. Ranks with no device work do not count.
  Time extra_device_time(uint32_t rank) {
    std::map<uint32_t, Time> totals;
    for (const model::Site& site : model_.sites) {
      if (const Time time = time_of_site_.get(site); time != 0 && site.process->rank)
        totals[*site.process->rank] = saturating_add(totals[*site.process->rank], time);
    }
    const Time own = totals[rank];
    Time extra = totals.size() == 1 ? own : 0;
    for (const auto& [other, total] : totals) extra = std::max(extra, own - total);
    return extra;
  }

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
