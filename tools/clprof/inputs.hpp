#pragma once

#include "analysis/completeness.hpp"
#include "command.hpp"

namespace clprof::cli {

// The arguments that all reading commands share: what to read, and the filters.
class Inputs {
 public:
  void declare(Arguments& arguments);

  // These throw UsageError and Error.
  trace::Filter filter() const;
  std::vector<std::string> paths() const;
  trace::Trace open() const;
  trace::Trace open(const std::vector<std::string>& paths) const;

 private:
  std::vector<std::string> inputs_, names_, kinds_, devices_, ranks_, skipped_;
  std::string from_, until_;
};

// Tells the user, on stderr, of inputs that are damaged, unfinished or given twice.
void report_problems(const trace::Trace& trace, const analysis::Completeness& completeness);

}  // namespace clprof::cli
