#include "analysis/memory/peaks.hpp"

namespace clprof::analysis {

void MemoryFlow::drain() {
  const SharedDevice::Take pass_on = [this](const MemoryChange& change) { take(change); };
  changes_.drain([&](const MemoryChange& change) { shared_[change.device->index].pass(change, pass_on); });
}

DeviceMemory MemoryFlow::bounded(DeviceMemory sum) const {
  if (const auto found = shared_.find(sum.device->index); found != shared_.end()) found->second.bound(sum);
  return sum;
}

std::vector<DeviceMemory> MemoryPeaks::result() {
  drain();
  std::vector<DeviceMemory> all;
  all.reserve(devices_.size());
  for (const auto& [index, device] : devices_) all.push_back(bounded(device));
  return all;
}

}  // namespace clprof::analysis
