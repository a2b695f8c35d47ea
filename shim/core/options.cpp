#include "core/options.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"

namespace clprof::shim {
namespace {

settings::Settings read_settings() {
  settings::Settings result;
  std::vector<std::string> complaints;
  for (const settings::Variable& variable : settings::variables()) {
    const std::string value(environment(variable.name));
    if (value.empty() || variable.parse(value, result)) continue;
    complaints.push_back(variable.name + ("=" + value) + " is ignored: expected " + variable.expected);
  }
  for (const log::Api api : {log::Api::opencl, log::Api::cuda}) {
    const auto request = on_file_thread([&] { return settings::legacy_request(api); });
    if (!request) continue;
    result.legacy.push_back(*request);
    const std::string complaint = "COMPUTE_PROFILE_CONFIG is ignored: " + request->problem;
    if (!request->problem.empty() && std::ranges::count(complaints, complaint) == 0)
      complaints.push_back(complaint);
    if (environment("CLPROF_START").empty())
      result.starts_by_api |= !settings::parse_legacy_config(request->config).enable_on_start;
  }
  if (is_on_demand()) {
    result.starts_by_api = true;
    result.duration.reset();
  }
  result.file.wants_legacy_logs = !result.legacy.empty();
  if (result.sync && std::exchange(result.sample, 1) != 1)
    complaints.emplace_back("CLPROF_SAMPLE is ignored: CLPROF_SYNC needs every command's event");
  set_log_level(result.log_level);
  for (const std::string& complaint : complaints) say(LogLevel::warn, complaint);
  return result;
}

CLPROF_PER_PROCESS Lazy<Guarded<std::optional<settings::Settings>>> read_once;

}  // namespace

const settings::Settings& options() {
  auto& [mutex, value] = read_once.get();
  const std::lock_guard lock(mutex);
  if (!value) value = read_settings();
  return *value;
}

}  // namespace clprof::shim
