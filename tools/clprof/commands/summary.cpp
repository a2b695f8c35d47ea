#include <unistd.h>

#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "terminal/table.hpp"
#include "views/steps.hpp"
#include "views/summary.hpp"

namespace clprof::cli {
namespace {

struct Options {
  Inputs inputs;
  StepFlags steps;
  std::string by = "name";
  std::string format = "text";
  SummaryView::Style style;
};

int summarize_steps(const Options& options) {
  constexpr size_t kMostRows = 20'000;
  const analysis::StepHint hint = options.steps.hint();
  trace::Trace trace = options.inputs.open();
  analysis::Completeness completeness(trace);
  analysis::StepFinder finder(trace, hint);
  trace.read({&finder, &completeness});
  const analysis::Steps steps = finder.result(kMostRows);
  report_problems(trace, completeness);
  if (steps.count > kMostRows) notice("with this many steps, a row stands for several");
  if (steps.on_host_clock && options.format != "text")
    notice("the log is sampled: totals are of the timed commands only");
  if (options.format == "json") {
    Json json = steps_json(steps);
    json.update(counts_as_json(completeness));
    print(to_text(json));
  } else if (options.format == "csv") {
    notice((steps.count != 0 ? "steps: " : "no steps: ") + steps.basis);
    report_incomplete(completeness);
    print(steps_csv(steps));
  } else {
    const Terminal terminal(STDOUT_FILENO);
    const std::string table = steps_table(steps, terminal, options.style.all_rows);
    print_styled((table.empty() ? "" : table + "\n") + describe_steps(steps, terminal) +
                 wrapped(completeness.verdict(), terminal));
  }
  return 0;
}

int summarize(const Options& options) {
  if (options.steps.is_grouping(options.by)) return summarize_steps(options);
  trace::Trace trace = options.inputs.open();
  const SummaryView view(trace, row_named(analysis::groupings(), options.by));
  print_as(options.format, options.format == "csv"    ? view.csv()
                           : options.format == "json" ? view.json()
                                                      : view.text(Terminal(STDOUT_FILENO), options.style));
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--by", options->by, summary_keys(), "What a row stands for. Default: name");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->style.all_rows, "Show every row of a long table");
  arguments.flag("--full-names", options->style.full_names, "Do not shorten long names");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return summarize(*options); };
}

}  // namespace

const Subcommand kSummary{"summary", "clprof summary --by queue", "Show where device time went.", declare};

}  // namespace clprof::cli
