#include "core/create_log.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "core/basics/clock.hpp"
#include "core/diagnostics.hpp"
#include "core/process/launcher.hpp"
#include "core/process/process.hpp"
#include "settings/output_pattern.hpp"

namespace clprof::shim {
namespace {

constexpr unsigned kMaxNamesTried = 100'000;

// A failure shows when the file is opened.
void make_parent_folders(const std::string& path) {
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), 0777);
  }
}

uint64_t new_file_id() {
  uint64_t id = 0;
  return getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id ? id : now(CLOCK_REALTIME) * 31 + getpid();
}

}  // namespace

std::string log_path(const settings::Settings& settings) {
  const settings::PatternValues values{
      .pid = std::to_string(getpid()),
      .host = host_name(),
      .rank = std::to_string(launcher_rank().value_or(Rank()).number),
      .variable = [](const std::string& name) { return std::string(environment(name)); }};
  return settings::expand_pattern(settings::file_pattern(settings.output, starting_folder(), values.variable),
                                  values)
      .value_or("");
}

std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings, std::string& path) {
  const std::string wanted = log_path(settings);
  make_parent_folders(wanted);
  log::FileOptions options = settings.file;
  options.mode = log_mode(wanted);
  for (unsigned attempt = 0;; ++attempt) {
    path = attempt == 0 ? wanted : settings::with_suffix(wanted, "." + std::to_string(attempt));
    try {
      return std::make_unique<log::LogFile>(path, new_file_id(), options);
    } catch (const std::system_error& error) {
      if (error.code().value() == EEXIST && attempt < kMaxNamesTried) continue;
      say(LogLevel::error, "cannot create " + path + ": " + error.code().message() +
                               "; nothing is recorded. Set CLPROF_OUTPUT to a writable folder");
      return nullptr;
    }
  }
}

}  // namespace clprof::shim
