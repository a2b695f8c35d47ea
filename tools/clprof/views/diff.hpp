// A comparison of two runs, in each of its forms.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "json.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

std::string comparison_table(const analysis::Comparison& comparison, std::string title,
                             const Terminal& terminal, bool all_rows);
// "add: 1.00 ms to 1.20 ms (+20.0%)"
std::string describe(const analysis::Change& change);

std::string comparison_csv(const analysis::Comparison& comparison);
Json as_json(const analysis::Change& change);

}  // namespace clprof::cli
