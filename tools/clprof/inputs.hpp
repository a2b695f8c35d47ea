#pragma once

#include "analysis/completeness.hpp"
#include "command.hpp"

namespace clprof::cli {

// The arguments that all reading commands share: what to read, and the filters.
class Inputs {
 public:
  void declare(Arguments& arguments, const std::string& help =
                                         "Logs, nvprof files, COMPUTE_PROFILE logs, or folders of them. "
                                         "Default: the newest run in the current folder");

  const std::vector<std::string>& given() const { return inputs_; }
  std::vector<std::string> skipped() const;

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
