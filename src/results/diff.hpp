// A comparison in words, for the terminal, Markdown and the page alike.
#pragma once

#include "analysis/compare/diff.hpp"
#include "results/results.hpp"

namespace clprof::results {

struct ChangeTable {
  Grid grid;                              // the names come first, and the verdicts last
  std::vector<analysis::Change> changes;  // one for each row
  size_t left_out = 0;
};

struct ChangeReport {
  std::string headline;
  std::vector<ChangeTable> tables;
  std::vector<std::string> notes;
  std::vector<std::string> failures;  // of the gate
};

ChangeReport in_words(const analysis::Diff& diff, size_t most_rows);

}  // namespace clprof::results
