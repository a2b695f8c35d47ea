#pragma once

#include "analysis/completeness.hpp"
#include "report/source_lines.hpp"

namespace clprof::exports::report {

// What was run and where, what the filters keep, and what is missing from the recording.
Json run_as_json(const trace::Trace& trace, const analysis::Completeness& completeness, size_t bytes,
                 SourceLines& sources);

}  // namespace clprof::exports::report
