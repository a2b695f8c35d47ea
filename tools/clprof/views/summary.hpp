#pragma once

#include "analysis/summary/summary.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

struct SummaryStyle {
  bool all_rows = false;  // or else those of a long table are added up in one
  bool full_names = false;
};

std::string as_text(const analysis::Summary& summary, const Terminal& terminal, SummaryStyle style = {});

}  // namespace clprof::cli
