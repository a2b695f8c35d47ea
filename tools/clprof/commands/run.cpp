#include <unistd.h>
#include <deque>
#include <memory>

#include "analysis/summary/summary.hpp"
#include "arguments/command.hpp"
#include "input/open.hpp"
#include "launch/recording.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace run_command {

struct Options {
  std::vector<std::string> values{settings::variables().size()};
  std::deque<bool> are_off = std::deque<bool>(values.size());
  std::vector<std::string> program;
};

// Sets a variable for each flag, and returns the settings that the program will see.
settings::Settings apply_flags(const Options& options) {
  settings::Settings result;
  for (size_t i = 0; i < options.values.size(); ++i) {
    const settings::Variable& variable = settings::variables()[i];
    const std::string value = options.are_off[i] ? "0" : options.values[i];
    if (value.empty()) {
      if (const char* const inherited = std::getenv(variable.name); inherited && *inherited)
        variable.parse(inherited, result);
    } else if (variable.parse(value, result)) {
      setenv(variable.name, value.c_str(), 1);
    } else {
      throw UsageError("{}: '{}' is not {}", variable.flag, value, variable.expected);
    }
  }
  return result;
}

int run(const Options& options) {
  const settings::Settings settings = apply_flags(options);
  if (options.program.empty()) throw UsageError("run needs a program, as in: clprof run -- python test.py");
  const launch::Recording recording = [&] {
    launch::Guardian guardian;
    return launch::record(options.program, settings.output, guardian);
  }();
  // The exit status is the program's, whatever happens here.
  exit_status_of([&] {
    const std::vector<std::string> logs = launch::gather_logs(recording);
    if (logs.empty()) return 0;
    model::Trace trace = input::open_trace(logs);
    const analysis::Summary summary = analysis::summarize(trace);
    tell(summary.notices);
    return std::fputs(("\n" + results::to_text(summary, style_of(STDERR_FILENO)).str()).c_str(), stderr);
  });
  return launch::end_like(recording.ending.wait_status);
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  for (size_t i = 0; i < options->values.size(); ++i) {
    const settings::Variable& variable = settings::variables()[i];
    const std::string help = fmt::format("{} [{}]", variable.help, variable.name);
    variable.value_name ? arguments.option(variable.flag, options->values[i], variable.value_name, help)
                        : arguments.flag(variable.flag, options->are_off[i], help);
  }
  arguments.program(options->program);
  return [options] { return run(*options); };
}

}  // namespace run_command

const Subcommand kRun{"run", "clprof run -- python OpenCL_test.py",
                      "Record a program, then print its summary to stderr.", run_command::declare};

}  // namespace clprof::cli
