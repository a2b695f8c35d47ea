#pragma once

#include "analysis/explain/explanation.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// Without `all_rows`, long lists show only their largest.
std::string as_text(const analysis::Explanation& explanation, const Terminal& terminal, bool all_rows);

}  // namespace clprof::cli
