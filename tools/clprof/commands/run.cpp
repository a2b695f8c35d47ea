#include <glob.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "arguments/command.hpp"
#include "input/discovery.hpp"
#include "launch.hpp"
#include "log/tail_file.hpp"
#include "settings/output_pattern.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "views/summary.hpp"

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

// A daemon, say. It has inherited the run's id.
std::optional<std::string> process_left_running(const std::string& run_id) {
  std::error_code ignored;
  for (const auto& folder : std::filesystem::directory_iterator("/proc", ignored)) {
    std::ifstream variables(folder.path() / "environ");
    for (std::string entry; std::getline(variables, entry, '\0');) {
      if (entry == fmt::format("{}={}", settings::kRunIdVariable, run_id)) return folder.path().filename();
    }
  }
  return std::nullopt;
}

std::string why_no_log(const std::string& pattern, const std::string& run_id) {
  if (const auto process = process_left_running(run_id))
    return fmt::format(
        "there is no log yet, but the program has left process {} running; use clprof summary later",
        *process);
  std::filesystem::path folder = std::filesystem::path(pattern).parent_path();
  for (std::error_code ignored; folder.has_relative_path() && !std::filesystem::exists(folder, ignored);)
    folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0)
    return fmt::format("no log could be written in {}: {}", folder.string(), std::strerror(errno));
  return "there is no log, as no GPU call was seen. A program that is static, setuid, in a container or "
         "started "
         "without LD_PRELOAD is out of sight";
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

  const auto [process, status] = run_program(options.program);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    if (const auto settled = log::settle_tail(process, status); settled && settled->wants_legacy_logs)
      run_program(
          {"/proc/self/exe", "convert", "--to", "compute-profile", "--as-driver", settled->log_path.data()});
    if (const auto logs = trace::logs_of_run(files_matching(pattern), run_id); !logs.empty()) {
      print_summary(logs);
    } else if (!failed_to_start(status)) {
      notice(why_no_log(pattern, run_id));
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
