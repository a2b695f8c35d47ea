#include "launch/recording.hpp"

#include <glob.h>
#include <unistd.h>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "input/discovery.hpp"
#include "launch/native_names.hpp"
#include "launch/preload.hpp"
#include "launch/processes.hpp"
#include "log/read/ending.hpp"
#include "log/tail_file.hpp"
#include "settings/output_pattern.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"

namespace clprof::launch {
namespace {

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

std::string why_no_log(const std::string& pattern, const std::string& run_id) {
  if (const std::vector<pid_t> left = processes_of_run(run_id); !left.empty())  // a daemon, say
    return fmt::format(
        "there is no log yet, but the program has left process {} running; use clprof summary later",
        left.front());
  std::filesystem::path folder = std::filesystem::path(pattern).parent_path();
  for (std::error_code ignored; folder.has_relative_path() && !std::filesystem::exists(folder, ignored);)
    folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0)
    return fmt::format("no log could be written in {}: {}", folder.string(), std::strerror(errno));
  return "there is no log, as no GPU call was seen. A program that is static, setuid, in a container or "
         "started "
         "without LD_PRELOAD is out of sight";
}

}  // namespace

Recording record(const std::vector<std::string>& program, const std::string& output, Guardian& guardian,
                 Role role) {
  // The pattern is absolute, so that children which start elsewhere log to the same place.
  Recording recording{.pattern = settings::file_pattern(output, std::filesystem::current_path(), environment),
                      .run_id = guardian.new_run_id()};
  setenv("CLPROF_OUTPUT", recording.pattern.c_str(), 1);
  setenv(settings::kRunIdVariable, recording.run_id.c_str(), 1);
  for (const auto& [name, value] : preload_variables()) setenv(name, value.c_str(), 1);
  recording.ending = run_program(program, guardian, role);
  std::signal(SIGPIPE, SIG_IGN);
  return recording;
}

std::vector<std::string> gather_logs(const Recording& recording) {
  const pid_t process = recording.ending.process;
  const int status = recording.ending.wait_status;
  if (const auto settled = log::settle_tail(process, status); settled && settled->wants_legacy_logs) {
    Guardian guardian;
    run_program(
        {"/proc/self/exe", "convert", "--to", "compute-profile", "--as-driver", settled->log_path.data()},
        guardian);
  }
  std::vector<std::string> logs = input::logs_of_run(files_matching(recording.pattern), recording.run_id);
  if (logs.empty() && !failed_to_start(status))
    throw Error("{}", why_no_log(recording.pattern, recording.run_id));
  for (const std::string& log : logs) {
    exit_status_of([&] {
      log::note_end_of_run(log, process, status);
      return 0;
    });
  }
  // Lines are a convenience, so a limit on the log's size comes first, and a failure loses nothing else.
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const std::string& log : environment("CLPROF_MAX_SIZE").empty() ? logs : std::vector<std::string>()) {
    exit_status_of([&] {
      keep_native_names(log, environment("CLPROF_SOURCE_TEXT") != "0");
      return 0;
    });
  }
  std::signal(SIGXFSZ, handler);
  return logs;
}

}  // namespace clprof::launch
