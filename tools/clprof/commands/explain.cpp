#include "analysis/explain/explanation.hpp"
#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace explain_command {

struct Options {
  InputFlags inputs;
  StepFlags steps;
  std::string format = "text";
  results::Style style = style_of();
};

int explain(const Options& options) {
  analysis::ExplainOptions wanted{.steps = options.steps.hint()};
  if (options.style.all_rows) wanted.most_parts = wanted.most_tensor_rows = SIZE_MAX;
  model::Trace trace = options.inputs.open();
  const analysis::Explanation explanation = analysis::explain(trace, wanted);
  tell(explanation.completeness.notices());
  if (options.format == "csv") tell(explanation.limits);
  options.format == "markdown" ? print(results::to_markdown(explanation, options.style))
                               : print_as(options.format, explanation, options.style);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--format", options->format, {"text", "csv", "json", "markdown"}, "Default: text");
  arguments.flag("--all", options->style.all_rows,
                 "Show all advice, the critical path, every device and idle gap, the steps and the ranks");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return explain(*options); };
}

}  // namespace explain_command

const Subcommand kExplain{"explain", "clprof explain", "Show where the wall time went, and what to change.",
                          explain_command::declare};

}  // namespace clprof::cli
