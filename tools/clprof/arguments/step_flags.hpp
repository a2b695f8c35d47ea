#pragma once

#include "analysis/steps/steps.hpp"
#include "analysis/summary/grouping.hpp"
#include "arguments/command.hpp"
#include "support/error.hpp"

namespace clprof::cli {

// The values of `--by`.
inline std::vector<std::string> summary_keys() {
  std::vector<std::string> keys = names_of(analysis::groupings());
  keys.emplace_back("step");
  return keys;
}

// The flags that say what a step is.
class StepFlags {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--step-range", hint_.range, "GLOB",
                     "Each matching range is a step. Default: infer steps");
    arguments.option("--step-kernel", hint_.kernel, "GLOB", "Each launch of a matching kernel begins a step");
    arguments.option("--step-line", hint_.line, "FILE:LINE",
                     "Each pass of this loop, or through this line, is a step");
  }

  // Whether `--by` asks for steps. Throws UsageError if it does not, but these flags do.
  bool is_grouping(const std::string& by) const {
    if (by != "step" && given() != 0)
      throw UsageError("--step-range, --step-kernel and --step-line need --by step");
    return by == "step";
  }

  // Throws UsageError.
  analysis::StepHint hint() const {
    if (given() > 1) throw UsageError("give only one of --step-range, --step-kernel and --step-line");
    const std::string& line = hint_.line;
    const size_t colon = line.find_last_not_of("0123456789");
    if (!line.empty() &&
        (colon == std::string::npos || colon == 0 || line[colon] != ':' || colon + 1 == line.size()))
      throw UsageError("--step-line: '{}' is not a line, such as train.py:40", line);
    return hint_;
  }

 private:
  int given() const { return !hint_.range.empty() + !hint_.kernel.empty() + !hint_.line.empty(); }

  analysis::StepHint hint_;
};

}  // namespace clprof::cli
