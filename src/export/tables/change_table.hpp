// A comparison in words, for the terminal, Markdown and the page alike.
#pragma once

#include "analysis/compare/diff.hpp"

namespace clprof::exports {

struct ChangeLine {
  const analysis::Change* change;
  std::string name, calls, before, after, percent, range;
};

struct ChangeTable {
  std::string title;  // of the names
  std::vector<ChangeLine> lines;
  size_t left_out = 0;
};

// All text is printable. The lines point into the diff.
struct ChangeReport {
  std::string headline;
  std::vector<ChangeTable> tables;
  std::vector<std::string> notes;
  std::vector<std::string> failures;  // of the gate
};

ChangeReport in_words(const analysis::Diff& diff, size_t most_rows);

}  // namespace clprof::exports
