#include "core/options.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "core/clock.hpp"
#include "core/diagnostics.hpp"
#include "core/per_process.hpp"
#include "core/process.hpp"
#include "settings/output_pattern.hpp"

namespace clprof::shim {
namespace {

constexpr unsigned kMaxNamesTried = 100'000;

std::string log_path(const settings::Settings& settings) {
  const settings::PatternValues values{
      .pid = std::to_string(getpid()),
      .host = host_name(),
      .rank = std::to_string(launcher_rank().value_or(0)),
      .variable = [](const std::string& name) { return std::string(environment(name)); }};
  return settings::expand_pattern(settings::file_pattern(settings.output, starting_folder()), values)
      .value_or("");
}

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

settings::Settings read_settings() {
  settings::Settings result;
  std::vector<std::string> complaints;
  for (const settings::Variable& variable : settings::variables()) {
    const std::string value(environment(variable.name));
    if (value.empty() || variable.parse(value, result)) continue;
    complaints.push_back(variable.name + ("=" + value) + " is ignored: expected " + variable.expected);
  }
  for (const log::Api api : {log::Api::opencl, log::Api::cuda}) {
    const auto request = settings::legacy_request(api);
    if (!request) continue;
    result.legacy.push_back(*request);
    const std::string complaint = "COMPUTE_PROFILE_CONFIG is ignored: " + request->problem;
    if (!request->problem.empty() && std::ranges::count(complaints, complaint) == 0)
      complaints.push_back(complaint);
    if (environment("CLPROF_START").empty())
      result.starts_by_api |= !settings::parse_legacy_config(request->config).enable_on_start;
  }
  if (result.sync && std::exchange(result.sample, 1) != 1)
    complaints.emplace_back("CLPROF_SAMPLE is ignored: CLPROF_SYNC needs every command's event");
  set_log_level(result.log_level);
  for (const std::string& complaint : complaints) say(LogLevel::warn, complaint);
  return result;
}

constinit PerProcess<Guarded<std::optional<settings::Settings>>> read_once;

}  // namespace

const settings::Settings& options() {
  auto& [mutex, value] = read_once.get();
  const std::lock_guard lock(mutex);
  if (!value) value = read_settings();
  return *value;
}

void forget_options_after_fork() { read_once.abandon(); }

std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings, std::string& path) {
  const std::string wanted = log_path(settings);
  make_parent_folders(wanted);
  for (unsigned attempt = 0;; ++attempt) {
    path = attempt == 0 ? wanted : settings::with_suffix(wanted, "." + std::to_string(attempt));
    try {
      return std::make_unique<log::LogFile>(path, new_file_id(), settings.file);
    } catch (const std::system_error& error) {
      if (error.code().value() == EEXIST && attempt < kMaxNamesTried) continue;
      say(LogLevel::error, "cannot create " + path + ": " + error.code().message() +
                               "; nothing is recorded. Set CLPROF_OUTPUT to a writable folder");
      return nullptr;
    }
  }
}

}  // namespace clprof::shim
