// Hardware counters, as other tools export them.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clprof::input {

// One launch. What the file lacks is none, or zero.
struct CountedLaunch {
  std::string kernel;  // mangled or demangled, and perhaps without namespaces
  std::array<uint64_t, 3> grid{}, block{};
  // Of the device's peak, from 0 to 100.
  std::optional<double> compute_percent, memory_percent;
  std::optional<double> achieved_occupancy_percent, waves, duration_ns;
  std::map<std::string, double> sums;  // torch.profiler's metrics that count events, by name
};

struct Metric {
  std::string_view label;  // on Nsight Compute's details page
  std::string_view name;
  std::optional<double> CountedLaunch::*value;
  bool is_percent = true;  // a label may also stand for a rate
};
inline constexpr auto kMetrics = std::to_array<Metric>({
    {"compute (sm) throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed",
     &CountedLaunch::compute_percent},
    {"memory throughput", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
     &CountedLaunch::memory_percent},
    {"achieved occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active",
     &CountedLaunch::achieved_occupancy_percent},
    {"waves per sm", "launch__waves_per_multiprocessor", &CountedLaunch::waves, false},
    {"duration", "gpu__time_duration.sum", &CountedLaunch::duration_ns, false},
});
inline constexpr size_t kMostCountedLaunches = 100'000;

// These throw Error if the file is of another kind, or is damaged.
std::vector<CountedLaunch> read_counters(const std::string& path);
// The details page or the raw page.
std::vector<CountedLaunch> read_nsight_compute(const std::string& path);

}  // namespace clprof::input
