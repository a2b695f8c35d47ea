// Which of a run's kernels each counted launch is of.
#pragma once

#include "analysis/kernels/kernel_profile.hpp"

namespace clprof::analysis {

// "reduce_kernel" for "void at::native::reduce_kernel<512, 1>(int)".
std::string_view function_name_of(std::string_view kernel);

// Gives each kernel the counters of its size with the most time. Returns notices on those that fit no kernel,
// or several.
std::vector<std::string> join_counters(std::span<const input::CountedLaunch> counters,
                                       std::span<KernelProfile> kernels);

// With no run, each kernel has the counters of its longest launch.
std::vector<KernelProfile> kernels_of(std::span<const input::CountedLaunch> counters);

}  // namespace clprof::analysis
