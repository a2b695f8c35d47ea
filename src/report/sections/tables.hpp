// The tables of `clprof summary`, for the page.
#pragma once

#include "analysis/summary/groups.hpp"
#include "analysis/tree/time_tree.hpp"
#include "report/source_lines.hpp"

namespace clprof::report {

// Kernel and line, and then those groupings that would tell this run's commands apart.
std::vector<const analysis::Grouping*> useful_groupings(const model::Model& model);

// The rows that fit in `bytes`, and the sum of the rest.
Json table_as_json(const analysis::Grouping& grouping, const std::vector<analysis::SummaryRow>& rows,
                   size_t bytes, SourceLines& sources, Omissions& omissions);
// From the rows by module. Null if there is no room for any.
Json module_tree_as_json(const model::Model& model, const std::vector<analysis::SummaryRow>& rows,
                         size_t bytes, SourceLines& sources, Omissions& omissions);

// Null if no work has a stack.
Json call_tree_as_json(const analysis::TimeTree& tree, size_t bytes, Omissions& omissions);

}  // namespace clprof::report
