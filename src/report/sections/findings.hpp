#pragma once

#include "report/source_lines.hpp"

namespace clprof::report {

// What `clprof explain --format json` prints, made ready for the page: its text printable, its kernels' names
// also in short, and its longest lists cut until it fits in `bytes`.
Json findings_for_page(Json explanation, const model::Model& model, size_t bytes, SourceLines& sources,
                       Omissions& omissions);

}  // namespace clprof::report
