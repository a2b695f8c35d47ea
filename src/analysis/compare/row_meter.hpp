#pragma once

#include "analysis/compare/measure.hpp"
#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

// Measures device time, in all and by group.
class RowMeter final : public model::Visitor {
 public:
  RowMeter(const model::Model& model, const Grouping& grouping, bool keeps_strata);

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override { totals_.host_call(call); }
  // Call once.
  void finish(MeasuredRun& run);

 private:
  // Where the latest command of a site went.
  struct Slot {
    Series* in_row = nullptr;
    Series* in_all = nullptr;
    model::Shape shape;
    const std::string* ranges = nullptr;
  };

  Slot slot_for(const model::Command& command);
  std::string lasting_name(std::string name, const model::Process& process) const;
  std::string stratum_of(const model::Command& command);

  const model::Model& model_;
  const Grouping& grouping_;
  const bool keeps_strata_;
  const bool is_of_code_;
  GroupTotals totals_;
  std::map<const model::Process*, size_t> process_numbers_;
  model::PerIndex<Slot> slots_;
  std::map<const std::string*, std::set<std::string>> shapes_;  // by name
  Measures rows_;
  Measure all_;
};

}  // namespace clprof::analysis
