#pragma once

#include "analysis/compare/diff.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

std::string as_text(const analysis::Diff& diff, const Terminal& terminal, size_t most_rows);

}  // namespace clprof::cli
