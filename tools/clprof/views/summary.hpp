#pragma once

#include "analysis/summary/summary.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

struct SummaryStyle {
  bool all_rows = false;  // or else those of a long table are added up in one
  bool full_names = false;
};

// Keeps the file's own folder, which tells one package's utils.py from another's.
std::string without_folder(std::string name, const std::string& file);

std::string as_text(const analysis::Summary& summary, const Terminal& terminal, SummaryStyle style = {});

}  // namespace clprof::cli
