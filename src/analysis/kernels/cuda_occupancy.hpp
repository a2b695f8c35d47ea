// How many blocks of a CUDA kernel fit on a multiprocessor (SM), by what they need of it.
#pragma once

#include "model/events.hpp"

namespace clprof::analysis {

struct CudaOccupancy {
  // Both are parts of an SM's threads, from 0 to 1.
  double theoretical = 0;
  double with_grid = 0;  // a small grid leaves room unused
  std::string_view limited_by;
  double waves = 0;
};

// None if the input lacks the kernel's registers, or the device is not known.
std::optional<CudaOccupancy> cuda_occupancy(const model::Command& kernel);

}  // namespace clprof::analysis
