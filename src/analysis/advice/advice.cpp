#include "analysis/advice/advice.hpp"

#include <algorithm>

#include "analysis/advice/rules/allocation_in_loop.hpp"
#include "analysis/advice/rules/build_in_loop.hpp"
#include "analysis/advice/rules/communication.hpp"
#include "analysis/advice/rules/data_loader.hpp"
#include "analysis/advice/rules/host_work.hpp"
#include "analysis/advice/rules/hot_kernel.hpp"
#include "analysis/advice/rules/large_copies.hpp"
#include "analysis/advice/rules/launch_bound.hpp"
#include "analysis/advice/rules/no_overlap.hpp"
#include "analysis/advice/rules/no_tensor_cores.hpp"
#include "analysis/advice/rules/pageable_copies.hpp"
#include "analysis/advice/rules/slow_start.hpp"
#include "analysis/advice/rules/small_copies.hpp"
#include "analysis/advice/rules/small_work_groups.hpp"
#include "analysis/advice/rules/sync_in_loop.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kMostAdvice = 10;

template <class... Rules>
std::vector<std::unique_ptr<Rule>> make_rules(const Rule::Context& context) {
  std::vector<std::unique_ptr<Rule>> all;
  (all.push_back(std::make_unique<Rules>(context)), ...);
  return all;
}

}  // namespace

// The earlier of two rules has the first claim.
Rulebook::Rulebook(const Rule::Context& context) : calendar_(context.calendar) {
  using namespace rules;
  rules_ = make_rules<HotKernel, LargeCopies, BuildInLoop, SlowStart, DataLoader, HostWork, AllocationInLoop,
                      SmallCopies, SyncInLoop, LaunchBound, NoOverlap, PageableCopies, Communication,
                      NoTensorCores, SmallWorkGroups>(context);
}

void Rulebook::offer(auto&& takes) {
  for (const auto& rule : rules_) {
    if (takes(*rule)) return;
  }
}

void Rulebook::interval(const Interval& interval) {
  if (calendar_.is_steady(interval.from)) offer([&](Rule& rule) { return rule.take_interval(interval); });
}

void Rulebook::work(const Work& work) {
  if (calendar_.is_steady(work.start)) offer([&](Rule& rule) { return rule.take_work(work); });
}

void Rulebook::gap(const Gap& gap) {
  if (gap.from < calendar_.first_kernel()) return;
  if (!gap.next.site) {
    for (const auto& rule : rules_) rule->take_last_gap(gap);
    return;
  }
  Time left = gap.host + gap.wait.time + gap.latency;
  offer([&](Rule& rule) { return rule.take_gap(gap, left); });
}

std::vector<Advice> Rulebook::advise(const DeviceLedger& ledger, Time slack) const {
  std::vector<Advice> all;
  for (const auto& rule : rules_) {
    for (Advice& advice : rule->advise(ledger, slack)) all.push_back(std::move(advice));
  }
  return all;
}

std::vector<Advice> advise(const std::vector<DeviceLedger>& ledgers,
                           const std::vector<const Rulebook*>& rulebooks, bool has_ranks,
                           std::optional<Advice> on_ranks) {
  Time most_busy = 0, longest = 0;
  for (const DeviceLedger& ledger : ledgers) {
    most_busy = std::max(most_busy, ledger.busy(Phase::steady));
    longest = std::max(longest, ledger.wall(Phase::steady));
  }
  std::vector<Advice> found;
  for (size_t i = 0; i < ledgers.size(); ++i) {
    const Time slack = has_ranks ? most_busy - ledgers[i].busy(Phase::steady) : 0;
    for (Advice& advice : rulebooks[i]->advise(ledgers[i], slack)) {
      // A device that is used for a moment does not hold up the run.
      if (advice.saves >= longest / 100) found.push_back(std::move(advice));
    }
  }
  if (on_ranks) {
    // The slowest rank's own gaps, and the others' waits for it, are the same time seen from the devices.
    for (Advice& advice : found) {
      if (advice.rule == rules::Communication::kName) advice.saves -= on_ranks->saves;
    }
    std::erase_if(found, [&](const Advice& advice) {
      return advice.rule == rules::Communication::kName
                 ? advice.saves < longest / 10
                 : (advice.rule == "host_work" || advice.rule == rules::DataLoader::kName) &&
                       advice.place == on_ranks->place;
    });
    found.push_back(std::move(*on_ranks));
  }

  // A rule that says how to make a kernel or the copies faster has said that they matter.
  std::set<const std::string*> treated;
  bool treats_copies = false;
  for (const Advice& advice : found) {
    treats_copies |= advice.rule == "pageable_copies" || advice.rule == "no_overlap";
    if (advice.rule != rules::HotKernel::kName) treated.insert(advice.kernel);
  }
  std::erase_if(found, [&](const Advice& advice) {
    return advice.rule == rules::LargeCopies::kName
               ? treats_copies
               : advice.rule == rules::HotKernel::kName && treated.contains(advice.kernel);
  });

  std::ranges::stable_sort(found, std::greater(), &Advice::saves);
  std::vector<Advice> ranked;
  for (Advice& advice : found) {
    const bool is_said = std::ranges::any_of(ranked, [&](const Advice& said) {
      return said.rule == advice.rule && said.subject == advice.subject;
    });
    if (!is_said && ranked.size() < kMostAdvice) ranked.push_back(std::move(advice));
  }
  return ranked;
}

}  // namespace clprof::analysis
