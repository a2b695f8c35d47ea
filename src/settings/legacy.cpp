#include "settings/legacy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "settings/ascii.hpp"
#include "settings/legacy_names.hpp"

namespace clprof::settings {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

std::string variable(log::Api api, const char* ending) {
  const std::array prefixes =
      api == log::Api::cuda ? std::array{"CUDA", "CUDA", "COMPUTE"} : std::array{"OPENCL", "CL", "COMPUTE"};
  for (const char* prefix : prefixes) {
    const char* const value = std::getenv(std::string(prefix).append("_PROFILE").append(ending).c_str());
    if (value && *value) return std::string(trimmed(value));
  }
  return {};
}

bool is_on(std::string_view value) { return !is_among(lower_case(value), {"", "0", "false", "off", "no"}); }

void apply(std::string_view line, LegacyConfig& config) {
  constexpr std::string_view kSeparators =
      " \t=,;\"";  // all but the first two come from spreadsheets and habit
  line = trimmed(line.substr(0, line.find('#')), " \t,;\"");
  if (line.empty()) return;
  const std::string_view written = line.substr(0, line.find_first_of(kSeparators));
  const std::string value = lower_case(trimmed(line.substr(written.size()), kSeparators));
  const std::string option = with_cuda_name(lower_case(written));
  if (option == "profilelogformat" && !value.empty()) {
    config.csv = value == "csv";
  } else if (option == "enableonstart" && is_among(value, {"0", "1"})) {
    config.enable_on_start = value == "1";
  } else if (value.empty() &&
             is_among(option, {"timestamp", "gpustarttimestamp", "gpuendtimestamp", "gridsize", "gridsize3d",
                               "threadblocksize", "dynsmemperblock", "stasmemperblock", "regperthread",
                               "streamid", "memtransfersize", "memtransferdir", "memtransferhostmemtype",
                               "cacheconfigrequested", "cacheconfigexecuted"})) {
    config.columns.push_back(option);
  } else if (!is_among(option, {"conckerneltrace", "countermodeaggregate"})) {
    config.ignored.emplace_back(line);
  }
}

}  // namespace

std::optional<LegacyRequest> legacy_request(log::Api api) {
  if (!is_on(variable(api, ""))) return std::nullopt;
  LegacyRequest request{.api = api, .csv = is_on(variable(api, "_CSV")), .path = variable(api, "_LOG")};
  if (const std::string config = variable(api, "_CONFIG"); !config.empty())
    request.config = read_legacy_config(config, request.problem);
  return request;
}

std::string read_legacy_config(const std::string& path, std::string& problem) {
  std::string text(kMaxLegacyConfig + 1, '\0');
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const ssize_t size = descriptor < 0 ? -1 : read(descriptor, text.data(), text.size());
  if (size < 0) problem = path + ": cannot read: " + std::generic_category().message(errno);
  if (descriptor >= 0) close(descriptor);
  text.resize(std::max<ssize_t>(size, 0));
  if (text.size() > kMaxLegacyConfig)
    problem = path + ": over 8 KiB, which is too large for a profiler config";
  if (text.find('\0') != std::string::npos)
    problem = path + ": not plain text; if it is UTF-16, save it as UTF-8";
  return problem.empty() ? text : "";
}

bool LegacyConfig::has(std::string_view option) const { return std::ranges::count(columns, option) != 0; }

LegacyConfig parse_legacy_config(std::string_view text) {
  LegacyConfig config;
  for (text = without_bom(text); !text.empty();) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    apply(text.substr(0, end), config);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return config;
}

}  // namespace clprof::settings
