#include "analysis/memory/growth.hpp"

#include <span>

namespace clprof::analysis {
namespace {

constexpr size_t kFewestStretches = 5, kMostStretches = 10;

// The steps after warm-up, in stretches of about as many each.
class Stretches {
 public:
  explicit Stretches(const Steps& steps) {
    const auto is_steady = [&](const StepRow& row) { return row.first > steps.warm_up; };
    const std::span rows(std::ranges::find_if(steps.rows, is_steady), steps.rows.end());
    // The last step has no known end on the host.
    const size_t whole = rows.empty() ? 0 : rows.size() - 1, count = std::min(whole, kMostStretches);
    for (size_t i = 0; count >= kFewestStretches && i <= count; ++i)
      bounds_.push_back(&rows[i * whole / count]);
  }

  // Bytes a step; zero unless the least that is held rises from each stretch to the next. So what comes and
  // goes within a step does not count, nor does a pool that fills, or fills ever more slowly.
  double rise_of(const Floor& floor) const {
    std::vector<double> least;
    for (size_t i = 1; i < bounds_.size(); ++i)
      least.push_back(static_cast<double>(floor.between(bounds_[i - 1]->called, bounds_[i]->called)));
    if (least.empty() || std::ranges::adjacent_find(least, std::greater_equal()) != least.end()) return 0;
    const auto rate = [&](size_t from, size_t to) {
      return (least[to] - least[from]) / static_cast<double>(bounds_[to]->first - bounds_[from]->first);
    };
    const size_t last = least.size() - 1;
    return rate(last / 2, last) >= rate(0, last / 2) / 2 ? rate(0, last) : 0;
  }

 private:
  std::vector<const StepRow*> bounds_;
};

Advice in_words(const DeviceMemory& totals, const Steps& steps, const Place* place, double of_line,
                size_t lines, double rate) {
  Advice advice{.rule = "memory_growth",
                .place = place,
                .title = "Memory grows with each step" + place->at(),
                .bytes_per_step = rate};
  advice.evidence = fmt::format("Over {}, each left about {} more on the device",
                                counted(steps.count - steps.warm_up, "step"), format_bytes(rate));
  advice.evidence += lines == 1 ? "."
                                : fmt::format(": {} allocated here, and the rest in {}.",
                                              format_bytes(of_line), counted(lines - 1, "other place"));
  if (const auto capacity = static_cast<double>(totals.device->memory_bytes); capacity > 0) {
    const double room = std::max(capacity - static_cast<double>(totals.at(totals.main_level()).peak), 0.0);
    advice.full_at_step = steps.count + 1 + static_cast<uint64_t>(std::min(room / rate, 1e18));
    advice.evidence += fmt::format(" At that rate its {} would be full by step {}.", format_bytes(capacity),
                                   format_count(advice.full_at_step));
  }
  advice.change =
      totals.main_level() == MemoryLevel::tensors
          ? "Find what keeps these tensors, such as a list or a running sum. Keep a number (.item()) or a "
            "copy on the host (.detach().cpu()) instead: a tensor can hold all that was computed to make it."
          : "Release this memory when the step is done with it, or allocate it once before the loop. In "
            "Python, look for a list, a cache or an event that keeps it alive.";
  return advice;
}

}  // namespace

std::vector<Advice> find_growth(const MemoryMeter& meter, const Steps& steps, Places& places) {
  const Stretches stretches(steps);
  std::vector<Advice> found;
  for (const auto& [index, account] : meter.accounts()) {
    const Holders& holders = account.at(account.totals->main_level());
    const double rate = stretches.rise_of(holders.floor());
    const model::Site* fastest = nullptr;
    double most = 0;
    size_t lines = 0;
    for (const Holders::Holder& holder : holders.all()) {
      const double own = rate > 0 && holder.site ? stretches.rise_of(holder.floor) : 0;
      lines += own > 0;
      if (own > most) std::tie(most, fastest) = std::pair(own, holder.site);
    }
    const Place* const place = places.of(fastest);
    if (place && std::ranges::count(found, place, &Advice::place) == 0)
      found.push_back(in_words(*account.totals, steps, place, most, lines, rate));
  }
  return found;
}

}  // namespace clprof::analysis
