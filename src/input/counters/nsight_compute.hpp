// Hardware counters, from the CSV that Nsight Compute exports.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace clprof::input {

// One launch. What the file lacks is none, or zero.
struct CountedLaunch {
  std::string kernel;  // mangled, or demangled without namespaces
  std::array<uint64_t, 3> grid{}, block{};
  // Of the device's peak, from 0 to 100.
  std::optional<double> compute_percent, memory_percent;
  std::optional<double> achieved_occupancy_percent, waves, duration_ns;
};

// Reads the details page or the raw page. Throws Error if the file is neither, or is damaged.
std::vector<CountedLaunch> read_counters(const std::string& path);

}  // namespace clprof::input
