#pragma once

#include "analysis/compare/diff.hpp"
#include "arguments/step_flags.hpp"
#include "support/output_file.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// What `diff` and `compare` share: the question, the limit, and where the answer goes.
class ChangeFlags {
 public:
  void declare(Arguments& arguments);

  // These throw UsageError.
  analysis::Question question(bool has_several_runs) const;
  std::optional<double> limit() const;
  // Fails now, and not after the work, if the file cannot be written. `inputs` are files that it must not
  // replace.
  void open_output(const std::vector<std::string>& inputs);

  // Returns the exit status.
  int answer(const analysis::Diff& diff);

 private:
  std::string rendered(const analysis::Diff& diff, const std::string& format) const;

  StepFlags steps_;
  std::string by_ = "name", format_ = "text", fail_over_, output_, output_format_;
  results::Style style_ = style_of();
  std::optional<OutputFile> file_;
};

}  // namespace clprof::cli
