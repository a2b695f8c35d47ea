#include <unistd.h>

#include <charconv>
#include <cmath>

#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "support/units.hpp"
#include "terminal/table.hpp"
#include "views/diff.hpp"

namespace clprof::cli {
namespace {

using trace::Time;

struct Options {
  Inputs inputs;
  StepFlags steps;
  std::string by = "name";
  std::string format = "text";
  std::string fail_over;
  bool all_rows = false;
};

struct Run {
  analysis::Measures measures;
  Time wall = 0;
  bool is_complete = true;
  bool lacks_commands = false;
};

struct LastEnd final : trace::Visitor {
  Time time = 0;

  void command(const trace::Command& command) override {
    if (command.status == trace::Status::ok) time = std::max(time, command.end());
  }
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

Run measure(const Options& options, const std::string& input) {
  const analysis::StepHint hint = options.steps.hint();
  const bool is_by_step = options.steps.is_grouping(options.by);
  trace::Trace trace = options.inputs.only(input).open();
  analysis::Completeness completeness(trace);
  LastEnd end;
  Run run;
  if (is_by_step) {
    analysis::StepFinder finder(trace, hint);
    trace.read({&finder, &completeness, &end});
    const analysis::Steps steps = finder.result(1);
    if (steps.count == 0) throw Error("{}: no steps: {}", input, steps.basis);
    notice(fmt::format("{}: {}, {}", input, counted(steps.count, "step"), steps.basis));
    if (steps.on_host_clock)
      notice(input + ": the log is sampled, so steps are timed by their launches on the host");
    run.measures = analysis::measure_steps(steps);
  } else {
    const analysis::Grouping& grouping = row_named(analysis::groupings(), options.by);
    analysis::Summary summary(trace.model(), grouping);
    analysis::NoiseMeter noise(trace.model(), grouping);
    trace.read({&summary, &noise, &completeness, &end});
    run.measures = analysis::measure_groups(trace.model(), grouping, summary.rows(), noise.result());
  }
  report_problems(trace, completeness);
  run.wall = trace.wall_time(end.time);
  run.is_complete = completeness.is_complete();
  run.lacks_commands = !completeness.problems().empty();
  if (!run.is_complete) notice(input + ": " + completeness.verdict());
  return run;
}

// A run that crashed early, or recorded nothing, would pass any limit.
void require_whole(const Run& run, const std::string& input) {
  if (run.measures.whole.calls == 0) throw Error("{}: no timed commands to compare", input);
  if (run.lacks_commands)
    throw Error("{}: part of this run is missing, so --fail-over cannot judge it", input);
}

int diff(const Options& options) {
  const std::vector<std::string>& inputs = options.inputs.given();
  if (inputs.size() != 2)
    throw UsageError("diff takes two runs, OLD and NEW; a run of several logs is a folder");
  const std::optional<double> limit = parse_limit(options.fail_over);
  options.inputs.filter();
  const Run before = measure(options, inputs[0]), after = measure(options, inputs[1]);
  const analysis::Comparison comparison = analysis::compare(before.measures, after.measures);
  const auto regressions = limit ? comparison.regressions(*limit) : std::vector<const analysis::Change*>();

  if (options.format == "json") {
    Json rows = Json::array(), over = Json::array();
    for (const analysis::Change& row : comparison.rows) rows.push_back(as_json(row));
    for (const analysis::Change* row : regressions) over.push_back(row->name);
    print(to_text({{"by", options.by},
                   {"rows", rows},
                   {"whole", as_json(comparison.whole)},
                   {"old_wall_ns", before.wall},
                   {"new_wall_ns", after.wall},
                   {"complete", before.is_complete && after.is_complete},
                   {"regressions", over}}));
  } else if (options.format == "csv") {
    print(comparison_csv(comparison));
  } else {
    const Terminal terminal(STDOUT_FILENO);
    print_styled(comparison_table(comparison, options.by, terminal, options.all_rows) + "\n" +
                 wrapped(fmt::format("Wall time, start-up included: {} to {}", format_duration(before.wall),
                                     format_duration(after.wall)),
                         terminal));
  }
  for (const analysis::Change* row : regressions)
    notice(fmt::format("slower by more than {}%: {}", *limit, describe(*row)));
  if (limit) {
    require_whole(before, inputs[0]);
    require_whole(after, inputs[1]);
  }
  return regressions.empty() ? 0 : 1;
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

}  // namespace

const Subcommand kDiff{"diff", "clprof diff old.clprof new.clprof --fail-over 5",
                       "Compare two runs, and tell a change from noise.", declare};

}  // namespace clprof::cli
