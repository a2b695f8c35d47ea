#include "analysis/summary/odd_repeats.hpp"

namespace clprof::analysis {
namespace {

// `repeats` has the longest first.
std::optional<OddRepeat> find_odd_repeat(const std::vector<const SummaryRow*>& repeats) {
  constexpr size_t kFewest = 3;
  constexpr double kLeastPercent = 0.5, kSlower = 1.5, kMoreWork = 2.5;
  if (repeats.size() < kFewest) return std::nullopt;
  const SummaryRow &longest = *repeats.front(), &median = *repeats[repeats.size() / 2];
  const auto exceeds = [](Time time, Time usual, double factor) {
    return static_cast<double>(time) >= factor * static_cast<double>(usual);
  };
  // A recording that ends within a pass has called the first layers up to twice as often as the rest.
  const double factor = exceeds(longest.mean(), median.mean(), kSlower) ? kSlower : kMoreWork;
  const bool stands_out = longest.percent - median.percent >= kLeastPercent &&
                          exceeds(longest.total - longest.below, median.high(), factor);
  return stands_out ? std::optional(OddRepeat{longest.name, longest.total, median.total}) : std::nullopt;
}

}  // namespace

void count_repeats(std::span<SummaryRow> layers, std::span<const SummaryRow> modules) {
  std::map<std::string, std::vector<const SummaryRow*>> repeats;
  for (const SummaryRow& row : modules) {
    if (row.main_site->module) repeats[row.main_site->module->layer_name()].push_back(&row);
  }
  for (SummaryRow& layer : layers) {
    layer.repeats = repeats[layer.name].size();
    layer.odd_repeat = find_odd_repeat(repeats[layer.name]);
  }
}

}  // namespace clprof::analysis
