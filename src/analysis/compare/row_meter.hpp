#pragma once

#include "analysis/compare/measure.hpp"
#include "analysis/compare/step_grid.hpp"
#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

// Measures device time, in all and by group. By name, a kernel has a row for each operator that launches it.
class RowMeter final : public model::Visitor {
 public:
  RowMeter(const model::Model& model, const Grouping& grouping, bool keeps_launches);

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override { totals_.host_call(call); }
  // Reads the trace a second time, since its steps are known only after the first.
  void measure_steps(model::Trace& trace, const StepGrid& grid);
  const std::set<const model::Device*>& devices() const { return devices_; }
  // Call once.
  void finish(MeasuredRun& run);

 private:
  // Where the latest command of a site went.
  struct Slot {
    Measure* row = nullptr;
    const std::string* ranges = nullptr;
  };

  Measure& row_of(const model::Command& command);
  Measure& find_row(const model::Command& command);
  std::string lasting_name(std::string name, const model::Process& process) const;

  const model::Model& model_;
  const Grouping& grouping_;
  const bool keeps_launches_;
  const bool is_of_code_;
  GroupTotals totals_;
  std::map<const model::Process*, size_t> process_numbers_;
  model::PerIndex<Slot> slots_;
  std::set<const model::Device*> devices_;
  Measures rows_;
  Measure all_;
};

}  // namespace clprof::analysis
