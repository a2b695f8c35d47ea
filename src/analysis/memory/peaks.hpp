// How much memory each device had in use.
#pragma once

#include "analysis/memory/shared_device.hpp"
#include "model/timeline.hpp"

namespace clprof::analysis {

// Adds up the changes of all inputs in order of time, so only what was held at once counts together.
class MemoryFlow : public model::Visitor {
 public:
  explicit MemoryFlow(const model::Trace& trace) : is_in_order_(trace.reports().size() == 1) {}

  void memory(const MemoryChange& change) final { is_in_order_ ? take(change) : changes_.memory(change); }

 protected:
  // Each device's peaks. Call once, after the reading.
  std::vector<DeviceMemory> finish();
  Time latest() const { return latest_; }

 private:
  void take(MemoryChange change);
  // `totals` are its device's after the change, and `peaks` the levels that are at their peak with it.
  virtual void changed(const MemoryChange& /*change*/, const DeviceMemory& /*totals*/,
                       log::Levels /*peaks*/) {}

  bool is_in_order_;
  Time latest_ = 0;
  model::Timeline changes_{model::kMemoryChanges};
  std::map<size_t, SharedDevice> shared_;
  std::map<size_t, DeviceMemory> totals_;
};

class MemoryPeaks final : public MemoryFlow {
 public:
  using MemoryFlow::MemoryFlow;

  // Call once.
  std::vector<DeviceMemory> result() { return finish(); }
};

}  // namespace clprof::analysis
