#include <unistd.h>

#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "export/json/explanation.hpp"
#include "json.hpp"
#include "views/explain.hpp"

namespace clprof::cli {
namespace {

struct Options {
  Inputs inputs;
  StepFlags steps;
  std::string format = "text";
  bool all_rows = false;
};

int explain(const Options& options) {
  analysis::ExplainOptions wanted{.steps = options.steps.hint()};
  if (options.all_rows) wanted.most_parts = wanted.most_tensor_rows = SIZE_MAX;
  trace::Trace trace = options.inputs.open();
  const analysis::Explanation explanation = analysis::explain(trace, wanted);
  report_problems(trace, explanation.completeness);
  if (options.format == "json") {
    Json json = exports::explanation_as_json(explanation);
    json.update(counts_as_json(explanation.completeness));
    print(to_text(json));
  } else if (options.format == "csv") {
    for (const std::string& limit : explanation.limits) notice(limit);
    print(explanation_as_csv(explanation));
  } else {
    print_styled(explanation_as_text(explanation, Terminal(STDOUT_FILENO), options.all_rows));
  }
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->all_rows, "Show every device, and every row of a long table");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return explain(*options); };
}

}  // namespace

const Subcommand kExplain{"explain", "clprof explain", "Show where the wall time went, and what to change.",
                          declare};

}  // namespace clprof::cli
