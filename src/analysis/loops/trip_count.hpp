#pragma once

#include "analysis/loops/context_tree.hpp"

namespace clprof::analysis {

// How often a loop of the source's runs, if its header spells that out, as `range(4)` does. Otherwise zero.
uint64_t trip_count_of(const Context& loop);

}  // namespace clprof::analysis
