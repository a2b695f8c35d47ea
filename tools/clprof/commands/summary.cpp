#include <fmt/format.h>

#include "analysis/host/host_summary.hpp"
#include "analysis/steps/step_summary.hpp"
#include "analysis/summary/summary.hpp"
#include "analysis/tree/time_tree.hpp"
#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace summary_command {

struct Options {
  InputFlags inputs;
  StepFlags steps;
  std::string by;
  bool shows_host = false;
  bool is_tree = false;
  bool shows_critical_path = false;
  std::string format = "text";
  results::Style style = style_of();
};

// A CSV has no place for the verdict on the recording.
void print_summary(const Options& options, const auto& summary) {
  if (options.format == "csv" && !summary.completeness.is_complete()) notice(summary.completeness.verdict());
  print_as(options.format, summary, options.style);
}

void print_steps(const Options& options) {
  const analysis::StepHint hint = options.steps.hint();
  model::Trace trace = options.inputs.open();
  const analysis::StepSummary summary = analysis::summarize_steps(trace, hint);
  tell(summary.notices);
  if (options.format != "text" && summary.steps.on_host_clock)
    notice("the log is sampled: totals are of the timed commands only");
  if (options.format == "csv")
    notice((summary.steps.count != 0 ? "steps: " : "no steps: ") + summary.steps.basis);
  print_summary(options, summary);
}

void print_groups(const Options& options) {
  if (options.by == "symbol") throw UsageError("--by symbol goes with --host");
  model::Trace trace = options.inputs.open();
  const analysis::Summary summary =
      analysis::summarize(trace, row_named(analysis::groupings(), options.by.empty() ? "name" : options.by),
                          options.shows_critical_path);
  tell(summary.notices);
  if (options.format == "csv" && summary.completeness.sampled_out() != 0)
    notice("the run was sampled, so times are estimates where the column `estimated` is true");
  print_summary(options, summary);
}

void print_host(const Options& options) {
  const std::string by = options.by.empty() ? analysis::kHostKeys.front() : options.by;
  if (std::ranges::count(analysis::kHostKeys, by) == 0)
    throw UsageError("--host goes with --by {}", fmt::join(analysis::kHostKeys, ", "));
  model::Trace trace = options.inputs.open();
  const analysis::HostSummary summary = analysis::summarize_host(trace, by);
  tell(summary.notices);
  print_summary(options, summary);
}

void print_tree(const Options& options) {
  if (options.shows_host || !options.by.empty())
    throw UsageError("--tree shows the device and the host together, so it takes neither --by nor --host");
  const analysis::StepHint hint = options.steps.hint();
  model::Trace trace = options.inputs.open();
  const analysis::TreeSummary summary =
      analysis::summarize_tree(trace, hint, analysis::TreeOptions::with(options.style.all_rows));
  tell(summary.notices);
  print_summary(options, summary);
}

int summarize(const Options& options) {
  if (options.shows_critical_path && (options.is_tree || options.shows_host || options.by == "step"))
    throw UsageError("--critical-path does not go with --tree, --host or --by step");
  if (options.is_tree) return print_tree(options), 0;
  const bool is_by_step = options.steps.is_grouping(options.by);
  options.shows_host ? print_host(options) : is_by_step ? print_steps(options) : print_groups(options);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  std::vector<std::string> keys = summary_keys();
  keys.emplace_back("symbol");
  arguments.choice("--by", options->by, keys, "What a row stands for. Default: name");
  arguments.flag("--host", options->shows_host,
                 "The host's wall time, by function (the default), line, symbol, range or call");
  arguments.flag("--tree", options->is_tree,
                 "The device's and the host's time from the top down, with the loops");
  arguments.flag("--critical-path", options->shows_critical_path, "Add each row's time on the critical path");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->style.all_rows, "Show every row of a long table");
  arguments.flag("--full-names", options->style.full_names, "Do not shorten long names");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return summarize(*options); };
}

}  // namespace summary_command

const Subcommand kSummary{"summary", "clprof summary --by queue",
                          "Show where device time, or the host's, went.", summary_command::declare};

}  // namespace clprof::cli
