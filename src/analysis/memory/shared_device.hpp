#pragma once

#include <functional>

#include "analysis/memory/device_memory.hpp"

namespace clprof::analysis {

// Joins the changes of the processes on one device. Where a log was overwritten, what its process held is
// known only at its own peaks. Those count only until another process's change, so that every sum was really
// held.
class SharedDevice {
 public:
  using Take = std::function<void(const MemoryChange&)>;

  // In order of time.
  void pass(const MemoryChange& change, const Take& take);
  // Sets how high the peaks may have been, had the processes' own come together.
  void bound(DeviceMemory& sum) const;

 private:
  struct Share {
    DeviceMemory own;
    std::map<std::pair<MemoryLevel, const model::Site*>, MemoryChange> at_overwritten_peak;
  };

  void count_overwritten_peak(const model::Process* process, int sign, Time time, const Take& take);

  std::map<const model::Process*, Share> shares_;
  const model::Process* counted_ = nullptr;  // whose overwritten peak is in the sum
};

}  // namespace clprof::analysis
