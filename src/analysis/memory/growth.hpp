#pragma once

#include "analysis/advice/rule.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/steps/step_table.hpp"

namespace clprof::analysis {

// Advice on memory that grows with each step. `meter` is by line, and has given its result.
std::vector<Advice> find_growth(const MemoryMeter& meter, const Steps& steps, Places& places);

}  // namespace clprof::analysis
