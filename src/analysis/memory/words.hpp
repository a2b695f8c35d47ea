#pragma once

#include "analysis/memory/memory_use.hpp"

namespace clprof::analysis {

// Both are printable.
std::string headline_of(const MemoryUse& use);
// "solver.py:12", or the name of a row that is no line.
std::string label_of(const MemoryRow& row, const std::string& by);

std::vector<std::string> limits_of(const MemoryUse& use, const model::Trace& trace);

}  // namespace clprof::analysis
