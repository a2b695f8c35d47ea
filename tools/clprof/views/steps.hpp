#pragma once

#include "analysis/steps/step_summary.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// How they were found, warm-up, the median and the outliers.
std::string describe_steps(const analysis::Steps& steps, const Terminal& terminal);
// Without `all_rows`, a long run shows its warm-up, first steps and slowest ones.
std::string as_text(const analysis::StepSummary& summary, const Terminal& terminal, bool all_rows);

}  // namespace clprof::cli
