// The first screen of `explain`: what limits the run, and the best changes.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "results/views/json.hpp"
#include "results/views/text.hpp"

namespace clprof::results {

Json advice_as_json(const analysis::Advice& advice);

// With the steps, and the slowest rank.
std::string overview_of(const analysis::Explanation& explanation);
void draw_advice(const analysis::Explanation& explanation, Text& text);
std::span<const std::string> shown_limits(const analysis::Explanation& explanation, const Style& style);
std::string what_all_adds(const analysis::Explanation& explanation);

// There must be a device.
const analysis::DeviceLedger& busiest(const analysis::Explanation& explanation);
std::string ledger_title(const analysis::Explanation& explanation, const analysis::DeviceLedger& ledger,
                         const Style& style);

}  // namespace clprof::results
