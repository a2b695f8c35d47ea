// Shows the rules what the sweeps find, and ranks what they have to say.
#pragma once

#include <memory>

#include "analysis/advice/rule.hpp"

namespace clprof::analysis {

// All rules, on one device.
class Rulebook final : public Observer {
 public:
  explicit Rulebook(const Rule::Context& context);

  void interval(const Interval& interval) override;
  void work(const Work& work) override;
  void gap(const Gap& gap) override;

  std::vector<Advice> advise(const DeviceLedger& ledger, Time slack) const;

 private:
  void offer(auto&& takes);

  const Calendar& calendar_;
  std::vector<std::unique_ptr<Rule>> rules_;
};

// Ranked by the time that each could save. Devices work side by side, so their savings are not added up.
// There is a rulebook for each ledger. `on_ranks` is the advice on the slowest rank, if there is one.
std::vector<Advice> advise(const std::vector<DeviceLedger>& ledgers,
                           const std::vector<const Rulebook*>& rulebooks, bool has_ranks,
                           std::optional<Advice> on_ranks);

}  // namespace clprof::analysis
