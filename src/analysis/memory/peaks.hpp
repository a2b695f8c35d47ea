// How much memory each device had in use.
#pragma once

#include "analysis/memory/shared_device.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

// Passes on the changes of all inputs in order of time.
class MemoryFlow : public model::Visitor {
 public:
  explicit MemoryFlow(const model::Trace& trace) : is_in_order_(trace.reports().size() == 1) {}

  void memory(const MemoryChange& change) final { is_in_order_ ? take(change) : changes_.add(change); }

 protected:
  // Call once, after the reading.
  void drain();
  // With how high its peaks may have been. Call after `drain`.
  DeviceMemory bounded(DeviceMemory sum) const;

 private:
  struct Key {
    Time operator()(const MemoryChange& change) const { return change.time; }
  };

  virtual void take(const MemoryChange& change) = 0;

  bool is_in_order_;
  ExternalSorter<MemoryChange, Key> changes_{4 << 20};
  std::map<size_t, SharedDevice> shared_;
};

class MemoryPeaks final : public MemoryFlow {
 public:
  using MemoryFlow::MemoryFlow;

  // Call once.
  std::vector<DeviceMemory> result();

 private:
  void take(const MemoryChange& change) override { devices_[change.device->index].add(change); }

  std::map<size_t, DeviceMemory> devices_;
};

}  // namespace clprof::analysis
