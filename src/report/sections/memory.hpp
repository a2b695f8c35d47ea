#pragma once

#include "analysis/memory/memory_use.hpp"
#include "report/source_lines.hpp"
#include "report/timeline/shifts.hpp"

namespace clprof::report {

// Each device's holders and its curve, stacked by line, in at most so many bytes.
Json memory_as_json(const analysis::MemoryUse& use, const Shifts& shifts, size_t bytes, SourceLines& sources,
                    Omissions& omissions);

}  // namespace clprof::report
