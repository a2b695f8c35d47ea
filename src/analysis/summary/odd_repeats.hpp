// The repeats of a layer, and the one that takes much longer than the others.
#pragma once

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

// Sets `repeats` and `odd_repeat` in the rows by layer, from those by module.
void count_repeats(std::span<SummaryRow> layers, std::span<const SummaryRow> modules);

}  // namespace clprof::analysis
