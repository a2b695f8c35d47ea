// How much memory each device had in use.
#pragma once

#include "model/trace.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

using model::MemoryChange;
using model::MemoryLevel;
using model::Time;

// What all processes together hold on one device, at each level.
struct DeviceMemory {
  struct Amount {
    int64_t now = 0;
    int64_t peak = 0;
    Time peak_time = 0;
    bool is_used = false;
  };

  const model::Device* device = nullptr;
  std::array<Amount, 4> levels{};

  const Amount& at(MemoryLevel level) const { return levels[static_cast<size_t>(level)]; }
  // The level that tells most about the program.
  MemoryLevel main_level() const {
    return at(MemoryLevel::tensors).is_used ? MemoryLevel::tensors : MemoryLevel::driver;
  }
  // True if that is a new peak.
  bool add(const MemoryChange& change);
  // "1.20 GB of tensors (2% of 80.0 GB), with 1.50 GB reserved", by `now` or by `peak`.
  std::string describe(int64_t Amount::*amount) const;
};

// Passes on the changes of all inputs in order of time.
class MemoryFlow : public model::Visitor {
 public:
  explicit MemoryFlow(const model::Trace& trace) : is_in_order_(trace.reports().size() == 1) {}

  void memory(const MemoryChange& change) final { is_in_order_ ? take(change) : changes_.add(change); }

 protected:
  // Call once, after the reading.
  void drain() {
    changes_.drain([this](const MemoryChange& change) { take(change); });
  }

 private:
  struct Key {
    Time operator()(const MemoryChange& change) const { return change.time; }
  };

  virtual void take(const MemoryChange& change) = 0;

  bool is_in_order_;
  ExternalSorter<MemoryChange, Key> changes_{4 << 20};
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
