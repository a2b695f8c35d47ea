#include <fmt/chrono.h>

#include <charconv>
#include <csignal>
#include <filesystem>

#include "arguments/change_flags.hpp"
#include "arguments/input_flags.hpp"
#include "launch/trials/trials.hpp"
#include "settings/settings.hpp"

namespace clprof::cli {
namespace compare_command {

struct Options {
  InputFlags filters;
  ChangeFlags change;
  std::vector<std::string> commands;
  std::string runs, max_time, logs;
};

std::optional<size_t> parse_runs(const std::string& text) {
  constexpr size_t kMostRuns = 10'000;
  if (text.empty()) return std::nullopt;
  size_t runs = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), runs);
  if (error != std::errc() || *stop != '\0' || runs < 2 || runs > kMostRuns)
    throw UsageError("--runs: '{}' is not a whole number from 2 to {}", text, kMostRuns);
  return runs;
}

std::chrono::nanoseconds parse_max_time(const std::string& text) {
  if (text.empty()) return std::chrono::minutes(2);
  const auto time = settings::parse_duration(text);
  if (time.value_or(0) == 0) throw UsageError("--max-time: '{}' is not a time, such as 600s", text);
  return std::chrono::nanoseconds(*time);
}

std::string new_folder() {
  const std::string stem = fmt::format("clprof-compare-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  std::string folder = stem;
  std::error_code error;
  for (int number = 2; !std::filesystem::create_directory(folder, error) && !error; ++number)
    folder = fmt::format("{}-{}", stem, number);
  return folder;
}

int compare(Options& options) {
  if (options.commands.size() != 2)
    throw UsageError(
        "compare takes two commands, each in quotes, as in: clprof compare 'python old.py' 'python new.py'");
  const analysis::Question question = options.change.question(true);
  options.filters.filter();
  launch::Trials trials{.commands = {options.commands[0], options.commands[1]},
                        .runs = parse_runs(options.runs),
                        .most_time = parse_max_time(options.max_time),
                        .by = question.by,
                        .limit = options.change.limit(),
                        .measure = [&](const std::vector<std::string>& logs, const std::string& name) {
                          model::Trace trace = options.filters.open(logs);
                          analysis::MeasuredRun run = analysis::measure_run(trace, name, question);
                          tell(run.notices);
                          return run;
                        }};
  options.change.open_output({});
  trials.folder = options.logs.empty() ? new_folder() : options.logs;
  const launch::TrialsResult result = launch::compare(trials);
  const int status = exit_status_of([&] {
    if (!result.diff)
      throw Error("interrupted before each command had a run to compare; the logs are in {}", trials.folder);
    notice(fmt::format("the logs are in {0}/old and {0}/new", trials.folder));
    return options.change.answer(*result.diff);
  });
  // A shell leaves its own loop only if we die of the signal.
  if (result.interruption != 0) std::raise(result.interruption);
  return status;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.positionals("OLD NEW", options->commands, "Two commands for the shell, each in quotes");
  arguments.option("--runs", options->runs, "N",
                   "Run each N times. Default: until the answer is clear, from 5 to 100 times");
  arguments.option("--max-time", options->max_time, "TIME",
                   "Without --runs, stop after this long. Default: 120s");
  arguments.option("--logs", options->logs, "FOLDER",
                   "Keep the logs here. Default: clprof-compare-DATE-TIME");
  options->change.declare(arguments);
  options->filters.declare_filters(arguments);
  return [options] { return compare(*options); };
}

}  // namespace compare_command

const Subcommand kCompare{"compare", "clprof compare 'python old.py' 'python new.py'",
                          "Run two commands in turn until it is clear which is faster.",
                          compare_command::declare};

}  // namespace clprof::cli
