#pragma once

#include "analysis/compare/diff.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

std::string as_text(const analysis::Diff& diff, const Terminal& terminal, bool all_rows);
// "add: 1.00 ms to 1.20 ms (+20.0%)"
std::string describe(const analysis::Change& change);

}  // namespace clprof::cli
