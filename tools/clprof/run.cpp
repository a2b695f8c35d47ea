#include <glob.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <random>

#include "command.hpp"
#include "launch.hpp"
#include "settings/output_pattern.hpp"
#include "settings/settings.hpp"
#include "summary_view.hpp"
#include "support/error.hpp"
#include "trace/discovery.hpp"

namespace clprof::cli {
namespace {

struct Options {
  std::vector<std::string> values{settings::variables().size()};
  std::vector<std::string> program;
};

// Sets a variable for each flag, and returns the settings that the program will see.
settings::Settings apply_flags(const Options& options) {
  settings::Settings result;
  for (size_t i = 0; i < options.values.size(); ++i) {
    const settings::Variable& variable = settings::variables()[i];
    const std::string& value = options.values[i];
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

std::string environment(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value ? value : "";
}

// Every file that the pattern could have named.
std::vector<std::string> files_matching(const std::string& pattern) {
  const std::string any(1, '\0');  // no path holds it
  const std::string path =
      settings::expand_pattern(pattern, {any, any, any,
                                         [&](const std::string& name) {
                                           const std::string value = environment(name);
                                           return value.find('/') != std::string::npos ? value : any;
                                         }})
          .value_or("");
  std::string wildcard;
  for (const char letter : settings::with_suffix(path, any)) {
    if (letter != '\0' && std::strchr("*?[\\", letter)) wildcard += '\\';
    wildcard += letter == '\0' ? '*' : letter;
  }
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(wildcard.c_str(), GLOB_PERIOD, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  for (std::string& each : paths) {
    const std::string relative =
        std::filesystem::path(each).lexically_proximate(std::filesystem::current_path());
    if (!relative.starts_with("..")) each = relative;
  }
  return paths;
}

void print_summary(const std::vector<std::string>& logs) {
  trace::Trace trace(logs);
  const std::string text =
      SummaryView(trace, analysis::groupings().front()).text(Terminal(STDERR_FILENO), {});
  std::fputs(("\n" + text).c_str(), stderr);
}

int run(const Options& options) {
  const settings::Settings settings = apply_flags(options);
  if (options.program.empty()) throw UsageError("run needs a program, as in: clprof run -- python test.py");
  // Absolute, so that children which start elsewhere log to the same place.
  const std::string pattern =
      settings::file_pattern(settings.output, std::filesystem::current_path(), environment);
  setenv("CLPROF_OUTPUT", pattern.c_str(), 1);
  std::random_device random;
  const std::string run_id = fmt::format("{:08x}{:08x}", random(), random());
  setenv(settings::kRunIdVariable, run_id.c_str(), 1);
  for (const auto& [name, value] : preload_variables()) setenv(name, value.c_str(), 1);

  const int status = run_program(options.program);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    if (const auto logs = trace::logs_of_run(files_matching(pattern), run_id); !logs.empty()) {
      print_summary(logs);
    } else if (!failed_to_start(status)) {
      notice("no log was written: the program made no GPU calls, or the log could not be created");
    }
  } catch (const std::exception& error) {  // the exit status is the program's, whatever happens here
    notice(error.what());
  }
  return end_like(status);
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  for (size_t i = 0; i < options->values.size(); ++i) {
    const settings::Variable& variable = settings::variables()[i];
    arguments.option(variable.flag, options->values[i], variable.value_name,
                     fmt::format("{} [{}]", variable.help, variable.name));
  }
  arguments.program(options->program);
  return [options] { return run(*options); };
}

}  // namespace

const Subcommand kRun{"run", "clprof run -- python OpenCL_test.py",
                      "Record a program, then print its summary to stderr.", declare};

}  // namespace clprof::cli
