// A run on one HTML page that needs no other file.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "report/source_lines.hpp"
#include "support/output_file.hpp"

namespace clprof::exports::report {

inline constexpr size_t kUsualLimit = 10'000'000, kLeastLimit = 512 << 10, kGreatestLimit = 100 << 20;

struct Options {
  size_t limit = kUsualLimit;  // the page has fewer bytes than this
  LineReader read_line;        // none leaves the text of source lines out
};

// How much of an explanation suits a page of that limit.
analysis::ExplainOptions explain_options(const trace::Model& model, size_t limit, analysis::StepHint steps);

// Reads the trace twice more.
Omissions write_page(trace::Trace& trace, const analysis::Explanation& explanation, const Options& options,
                     OutputFile& out);

}  // namespace clprof::exports::report
