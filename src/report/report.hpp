// A run on one HTML page that needs no other file.
#pragma once

#include "analysis/steps/steps.hpp"
#include "support/notice.hpp"
#include "support/output_file.hpp"

namespace clprof::report {

inline constexpr size_t kUsualLimit = 10'000'000, kLeastLimit = 512 << 10, kGreatestLimit = 100 << 20;

struct Options {
  size_t limit = kUsualLimit;  // the page has fewer bytes than this
  bool has_source_text = true;
  analysis::StepHint steps;
};

// Reads the trace once. Returns what the user should know about the inputs, and what the page leaves
// out.
Notices write(model::Trace& trace, const Options& options, OutputFile& out);

}  // namespace clprof::report
