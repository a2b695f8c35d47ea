#pragma once

#include "log/interpret/peaks.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

using model::MemoryChange;
using model::MemoryLevel;
using model::Time;

// What all processes together hold on one device, at each level.
struct DeviceMemory {
  struct Amount : log::Gauge {
    bool is_used = false;
    std::optional<int64_t> peak_at_most;  // if overwritten logs may hide a higher one
  };

  const model::Device* device = nullptr;
  std::array<Amount, log::kLevels> levels{};

  const Amount& at(MemoryLevel level) const { return levels[static_cast<size_t>(level)]; }
  // The level that tells most about the program.
  MemoryLevel main_level() const {
    return at(MemoryLevel::tensors).is_used ? MemoryLevel::tensors : MemoryLevel::driver;
  }
  // Returns the levels whose peak it makes or completes.
  log::Levels add(const MemoryChange& change);
  // "1.20 GB of tensors (2% of 80.0 GB), with 1.50 GB reserved", by `now` or by `peak`.
  std::string describe(int64_t Amount::*amount) const;
  // A sentence on how high the peak may have been. Empty if it is known.
  std::string doubt_of_peak() const;
};

}  // namespace clprof::analysis
