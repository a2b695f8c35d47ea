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
  std::vector<std::string> preface;  // what else differs between the sides
  std::string subject;  // a row's name that the headline goes on from, if any; it is the program's text
  std::string headline;
  std::vector<ChangeTable> tables;
  std::vector<std::string> notes;
  std::vector<std::string> failures;  // of the gate
};

ChangeReport in_words(const analysis::Diff& diff, const Style& style);

}  // namespace clprof::results
