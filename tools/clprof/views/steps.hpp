// Steps, in each of their forms.
#pragma once

#include "analysis/steps/step_table.hpp"
#include "json.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// How they were found, warm-up, the median and the outliers.
std::string describe_steps(const analysis::Steps& steps, const Terminal& terminal);

// Without `all_rows`, a long run shows its warm-up, first steps and slowest ones.
std::string steps_table(const analysis::Steps& steps, const Terminal& terminal, bool all_rows);

// These have the summary's columns up to `bytes`, and then their own.
std::string steps_csv(const analysis::Steps& steps);
Json steps_json(const analysis::Steps& steps);

}  // namespace clprof::cli
