#include "core/create_log.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/basics/clock.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/process/launcher.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"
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

std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings,
                                         std::function<bool(uint32_t)> is_command) {
  const std::string path = log_path(settings);
  log::Surroundings surroundings{.is_command = std::move(is_command)};
  // Without the background thread, nobody would end this one after the host's last.
  surroundings.start_thread = [](std::function<void()> work) {
    return (has_background_thread() || is_exiting()) &&
           start_own_thread("clprof log", Descriptors::own, std::move(work));
  };
  surroundings.prepare = [path] {
    make_parent_folders(path);
    return log_mode(path);
  };
  surroundings.other_path = [path](unsigned number) {
    return number <= kMaxNamesTried ? settings::with_suffix(path, "." + std::to_string(number)) : "";
  };
  return std::make_unique<log::LogFile>(path, new_file_id(), settings.file, std::move(surroundings));
}

}  // namespace clprof::shim
