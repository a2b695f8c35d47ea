#include <unistd.h>
#include <charconv>
#include <cmath>

#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "export/json/json.hpp"
#include "export/tables/results.hpp"
#include "views/diff.hpp"

namespace clprof::cli {
namespace diff_command {

struct Options {
  InputFlags inputs;
  StepFlags steps;
  std::string by = "name";
  std::string format = "text";
  std::string fail_over;
  bool all_rows = false;
};

std::optional<double> parse_limit(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::string_view number = text.substr(0, text.size() - text.ends_with('%'));
  double percent = 0;
  const auto [stop, error] = std::from_chars(number.begin(), number.end(), percent);
  if (error != std::errc() || stop != number.end() || !std::isfinite(percent) || percent < 0)
    throw UsageError("--fail-over: '{}' is not a percentage, such as 5", text);
  return percent;
}

analysis::MeasuredRun measure(const Options& options, const std::string& input) {
  const analysis::StepHint hint = options.steps.hint();
  const bool is_by_step = options.steps.is_grouping(options.by);
  model::Trace trace = options.inputs.only(input).open();
  analysis::MeasuredRun run =
      is_by_step ? analysis::measure_run(trace, input, hint)
                 : analysis::measure_run(trace, input, row_named(analysis::groupings(), options.by));
  tell(run.notices);
  return run;
}

int diff(const Options& options) {
  const std::vector<std::string>& inputs = options.inputs.given();
  if (inputs.size() != 2)
    throw UsageError("diff takes two runs, OLD and NEW; a run of several logs is a folder");
  const std::optional<double> limit = parse_limit(options.fail_over);
  options.inputs.filter();
  const analysis::MeasuredRun before = measure(options, inputs[0]), after = measure(options, inputs[1]);
  const analysis::Diff result = analysis::diff(before, after, limit);
  print_as(options.format, options.format == "json" ? exports::to_json(result)
                           : options.format == "csv"
                               ? exports::to_csv(result)
                               : as_text(result, Terminal(STDOUT_FILENO), options.all_rows));
  for (const analysis::Change& row : result.regressions)
    notice(fmt::format("slower by more than {}%: {}", *limit, describe(row)));
  if (!result.refusal.empty()) throw Error("{}", result.refusal);
  return result.regressions.empty() ? 0 : 1;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--by", options->by, summary_keys(), "What a row stands for. Default: name");
  arguments.option("--fail-over", options->fail_over, "PERCENT",
                   "Exit with 1 if a row or the whole is slower by more than this, and than the noise");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->all_rows, "Show every row of a long table");
  options->steps.declare(arguments);
  options->inputs.declare(arguments, "Each a log, or a folder with the logs of one run", "OLD NEW");
  return [options] { return diff(*options); };
}

}  // namespace diff_command

const Subcommand kDiff{"diff", "clprof diff old.clprof new.clprof --fail-over 5",
                       "Compare two runs, and tell a change from noise.", diff_command::declare};

}  // namespace clprof::cli
