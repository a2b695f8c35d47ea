#include "input/counters/counted_launch.hpp"

#include <nlohmann/json.hpp>

#include "input/text/text_file.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

CountedLaunch launch_in(const nlohmann::json& event) {
  CountedLaunch launch{event.at("name").get<std::string>()};
  for (const auto& [name, value] : event.at("args").items()) {
    if (!value.is_number() || value < 0 || value >= 1e18) continue;
    if (const auto* const metric = std::ranges::find(kMetrics, name, &Metric::name);
        metric != kMetrics.end()) {
      launch.*metric->value = value.get<double>();
    } else if (name.ends_with(".sum")) {
      launch.sums[name] = value.get<double>();
    }
  }
  return launch;
}

// With counters on, torch.profiler times no kernel, and gives all these events the same made-up duration.
std::vector<CountedLaunch> read_profiler_ranges(const std::string& path, const std::string& text) {
  constexpr int kDeepest = 64, kOfEvent = 2;
  std::vector<CountedLaunch> launches;
  const auto take = [&](int depth, nlohmann::json::parse_event_t what, const nlohmann::json& value) {
    if (depth > kDeepest) throw Error("{}: is nested over {} deep", path, kDeepest);
    if (depth != kOfEvent || what != nlohmann::json::parse_event_t::object_end) return true;
    if (value.contains("cat") && value["cat"] == "cuda_profiler_range") launches.push_back(launch_in(value));
    if (launches.size() > kMostCountedLaunches)
      throw Error("{}: has over {} launches, which is too many", path, kMostCountedLaunches);
    return false;
  };
  try {
    std::ignore = nlohmann::json::parse(text, take);
  } catch (const nlohmann::json::exception& error) {
    throw Error("{}: is not a sound trace: {}", path, error.what());
  }
  if (launches.empty())
    throw Error("{}: has no counters; torch.profiler needs profiler_metrics in its experimental_config",
                path);
  return launches;
}

}  // namespace

std::vector<CountedLaunch> read_counters(const std::string& path) {
  constexpr size_t kBlock = 1 << 20, kLargest = 256 << 20;
  TextFile file({path});
  std::string block(kBlock, '\0');
  std::string text(block.data(), file.read(block.data(), block.size()));
  if (!settings::trimmed(text, " \t\r\n").starts_with('{')) return read_nsight_compute(path);
  while (const size_t size = file.read(block.data(), block.size())) {
    if (text.append(block, 0, size).size() > kLargest)
      throw Error("{}: is over 256 MiB, which is too large for a trace of counters", path);
  }
  return read_profiler_ranges(path, text);
}

}  // namespace clprof::input
