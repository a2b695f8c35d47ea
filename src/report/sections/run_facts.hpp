#pragma once

#include "analysis/completeness.hpp"
#include "report/source_lines.hpp"

namespace clprof::report {

// What was run and where, what the filters keep, and what is missing from the recording.
Json run_as_json(const model::Trace& trace, const analysis::Completeness& completeness, size_t bytes,
                 SourceLines& sources);

}  // namespace clprof::report
