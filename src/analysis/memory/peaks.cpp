#include "analysis/memory/peaks.hpp"

namespace clprof::analysis {

void MemoryFlow::take(MemoryChange change) {
  latest_ = change.time = std::max(change.time, latest_);
  DeviceMemory& totals = totals_[change.device->index];
  const log::Levels peaks = totals.add(change);
  changed(change, totals, peaks);
}

std::vector<DeviceMemory> MemoryFlow::finish() {
  const SharedDevice::Take pass_on = [this](const MemoryChange& change) { take(change); };
  changes_.play<model::kMemoryChanges>(
      "Adding up", [&](const MemoryChange& change) { shared_[change.device->index].pass(change, pass_on); });
  std::vector<DeviceMemory> all;
  all.reserve(totals_.size());
  for (const auto& [index, totals] : totals_) shared_[index].bound(all.emplace_back(totals));
  return all;
}

}  // namespace clprof::analysis
