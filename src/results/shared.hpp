// The pieces of a result that other results or the report's page also show.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"
#include "analysis/tree/time_tree.hpp"
#include "results/results.hpp"
#include "results/views/table.hpp"

namespace clprof::results {

// `summary` adds the columns of ranks.
Table<analysis::SummaryRow> summary_table(const analysis::Grouping& grouping,
                                          std::span<const analysis::SummaryRow> rows,
                                          const analysis::Summary* summary = nullptr,
                                          const Style& style = {});
Table<analysis::MemoryRow> holders_table(const analysis::MemoryUse& use,
                                         const analysis::DeviceUseOfMemory& device,
                                         const analysis::MemoryPool& pool);
// Text has one of these tables for each phase, whose wall time the shares are of.
Table<analysis::Part> parts_table(const std::string& device = "", const char* heading = "",
                                  model::Time wall = 0, bool all_rows = false);
void draw_path(std::span<const analysis::Part> parts, model::Time wall, size_t most, Text& text);
Grid causes_grid(const analysis::DeviceLedger& ledger, const Style& style);
// The share of each family's time that is on tensor cores.
void add_tensor_cores(Table<analysis::SummaryRow>& table);
Table<analysis::StepPartRow> step_parts_table(const analysis::StepParts& parts);
// "The mean step, 12.0 ms, on NVIDIA H100 (0)"
std::string step_parts_title(const analysis::StepParts& parts);
// The tables of a model's work that have something to say, each with its title.
std::vector<std::pair<std::string, Grid>> model_grids(const analysis::Explanation& explanation,
                                                      const Style& style);
Table<analysis::TensorRow> tensor_table(bool of_operators);
// `add_amounts` adds the columns of what the tree holds.
Table<analysis::TreeRow> tree_table(const Style& style,
                                    const std::function<void(Table<analysis::TreeRow>&)>& add_amounts);
Table<analysis::TreeRow> time_tree_table(const analysis::TimeTree& tree, const Style& style = {});

Json counts_as_json(const analysis::Completeness& counts);
Json peaks_as_json(const model::Model& model, const analysis::DeviceMemory& memory);
Json steps_as_json(const analysis::Steps& steps);
Json explanation_as_json(const analysis::Explanation& explanation);
Table<model::HostSample> threads_table();

// How the steps were found, their warm-up, median, outliers and kinds; and the nest of loops.
void describe_steps(const analysis::Steps& steps, Text& text);

// Keeps the file's package or its own folder, which tells one package's utils.py from another's.
std::string without_folder(std::string name, const model::Frame& frame, const model::Process& process);

Json leaf_as_json(const analysis::Leaf& leaf);

}  // namespace clprof::results
