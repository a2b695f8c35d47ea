// Pairs the kernels that do one operator's work under different names, as on another GPU or library.
#pragma once

#include <span>

#include "analysis/compare/measure.hpp"

namespace clprof::analysis {

// The names of the old and of the new kernels.
using PairedKernels = std::array<std::set<std::string>, 2>;

// Puts together the rows that were measured apart for each operator. A kernel that only one side has goes to
// a row for its operator, if the other side has such a kernel there too. Returns the kernels of those rows.
std::map<std::string, PairedKernels> pair_by_operator(std::span<MeasuredRun> before,
                                                      std::span<MeasuredRun> after);

}  // namespace clprof::analysis
