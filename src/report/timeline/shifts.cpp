#include "report/timeline/shifts.hpp"

#include "analysis/replay/edges/links.hpp"

namespace clprof::report {
namespace {

using model::Time;

// For each process, the first one that is known to have the same clock.
std::vector<size_t> clocks_of(const model::Model& model) {
  std::map<std::string_view, size_t> first_on_host;
  std::vector<size_t> clocks;
  clocks.reserve(model.processes.size());
  for (const model::Process& each : model.processes)
    clocks.push_back(each.host.empty() ? each.index
                                       : first_on_host.try_emplace(each.host, each.index).first->second);
  return clocks;
}

// The median, or zero if that is lost in the interquartile range.
Time clear_median(std::vector<Time>& values) {
  std::ranges::sort(values);
  const Time median = values[values.size() / 2];
  return std::abs(median) > values[values.size() * 3 / 4] - values[values.size() / 4] ? median : 0;
}

}  // namespace

Shifts::Shifts(const model::Model& model, model::Timeline& events, const model::Process* reference) {
  constexpr size_t kMostSamples = 255;
  const std::vector<size_t> clocks = clocks_of(model);
  const auto clock_of = [&](const model::Collective& part) { return clocks[part.site->process->index]; };
  // For two clocks, how much later a collective ended by the second.
  std::map<std::pair<size_t, size_t>, std::vector<Time>> lags;
  events.each_meeting([&](std::span<model::Collective> parts) {
    const model::Collective& first = *std::ranges::min_element(parts, {}, clock_of);
    if (first.end == model::kNoTime || !analysis::holds_all(first)) return;
    for (const model::Collective& part : parts) {
      if (part.end == model::kNoTime || clock_of(part) == clock_of(first)) continue;
      std::vector<Time>& samples = lags[{clock_of(first), clock_of(part)}];
      if (samples.size() < kMostSamples) samples.push_back(part.end - first.end);
    }
  });
  if (lags.empty()) return;

  // A rank that never meets the reference is reached through those that do.
  std::map<size_t, Time> known{{clocks[reference ? reference->index : 0], 0}};
  for (size_t before = 0; std::exchange(before, known.size()) != known.size();) {
    for (auto& [pair, samples] : lags) {
      const bool has_first = known.contains(pair.first);
      if (has_first == known.contains(pair.second)) continue;
      const Time lag = clear_median(samples);
      const Time shift = has_first ? known[pair.first] - lag : known[pair.second] + lag;
      known[has_first ? pair.second : pair.first] =
          std::clamp(shift, -model::kLongestRun, model::kLongestRun);
    }
  }
  by_process_.reserve(clocks.size());
  for (const size_t clock : clocks) by_process_.push_back(known[clock]);
}

std::pair<Time, Time> Shifts::range() const {
  if (by_process_.empty()) return {0, 0};
  const auto [least, greatest] = std::ranges::minmax(by_process_);
  return {least, greatest};
}

}  // namespace clprof::report
