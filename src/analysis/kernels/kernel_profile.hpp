// Why is a kernel slow?
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/kernels/cuda_occupancy.hpp"
#include "analysis/places.hpp"
#include "input/counters/counted_launch.hpp"

namespace clprof::analysis {

using model::Time;

// The launches of a kernel that have one size and need the same resources.
struct LaunchSize {
  model::Command first;  // it has no site in the row that stands for sizes past the limit
  uint64_t earlier = 0;  // launches of the kernel before that one, in its process
  uint64_t calls = 0;
  Time total = 0;
  std::optional<CudaOccupancy> occupancy;

  std::array<uint64_t, 3> grid() const { return {first.grid(0), first.grid(1), first.grid(2)}; }
};

struct KernelProfile {
  struct Line {
    const Place* place = nullptr;
    Time total = 0;
  };

  std::string name;
  const model::Site* site = nullptr;  // null if only counters know of it
  uint64_t calls = 0;
  Time total = 0;
  std::vector<LaunchSize> sizes;  // these two have the most time first
  std::vector<Line> lines;
  std::optional<input::CountedLaunch> counters;
  std::map<std::string, double> sums;  // of all its counted launches
  std::vector<std::string> remarks;    // sentences
  std::string ncu_command;             // empty if it has counters, or is not CUDA's

  // "compute", "memory" or "latency". None if the counters do not tell.
  std::optional<std::string_view> bound() const;
  // By the sums of its floating-point instructions; zero if there are none.
  double flops() const;
};

struct KernelProfiles {
  std::unique_ptr<Places> places = std::make_unique<Places>();
  std::optional<Completeness> completeness;  // none with no run
  std::vector<KernelProfile> kernels;        // the most time first
  Time total = 0;                            // of all the run's kernels; zero if a filter leaves some out
  std::vector<std::string> notices;
};

// Reads the trace once.
KernelProfiles profile_kernels(model::Trace& trace, std::span<const input::CountedLaunch> counters);
// With no run. Of the filter, only the names count.
KernelProfiles profile_counted_kernels(std::span<const input::CountedLaunch> counters,
                                       const model::Filter& filter);

}  // namespace clprof::analysis
