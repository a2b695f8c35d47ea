#include "analysis/host/running.hpp"

#include <fmt/core.h>
#include <cmath>
#include <numeric>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/attribution.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kMostLines = 2000, kLongestInSentence = 60;

std::string in_sentence(const std::string& name) { return ellipsized(printable(name), kLongestInSentence); }

}  // namespace

void StateTimes::add(model::ThreadState state, Time time) {
  Time& sum = times[static_cast<size_t>(state)];
  sum = saturating_add(sum, time);
}

void StateTimes::add(const StateTimes& more) {
  for (size_t i = 0; i < times.size(); ++i) times[i] = saturating_add(times[i], more.times[i]);
}

Time StateTimes::total() const {
  return std::accumulate(times.begin(), times.end(), Time{0}, saturating_add);
}

model::ThreadState StateTimes::most_common() const {
  return static_cast<model::ThreadState>(std::ranges::max_element(times) - times.begin());
}

Time sampling_error(Time time, uint64_t samples) {
  const double error = samples != 0 ? 1.96 * static_cast<double>(time) / std::sqrt(samples) : 0;
  return static_cast<Time>(std::min<double>(error, model::kLongestRun));
}

std::string Running::where() const {
  if (is_held(state)) return std::string(model::in_words(state));
  if (!place)
    return ranges.empty() ? "with no Python stack"
                          : "in the range " + ellipsized_at_start(printable(ranges), kLongestInSentence);
  const std::string line = function == "<module>"
                               ? "at " + place->label
                               : fmt::format("in {} at {}", in_sentence(function), place->label);
  return call.empty() ? line : fmt::format("in {}, called {}", in_sentence(call), line);
}

std::string Running::describe() const {
  const bool tells_state = samples && !is_held(state) && (!place || state != model::ThreadState::running);
  return fmt::format("{} {}{}",
                     samples ? format_estimate(static_cast<double>(time), *samples)
                             : format_duration(static_cast<double>(time)),
                     where(), tells_state ? fmt::format(" ({})", model::in_words(state)) : "");
}

void RunningTotals::add(const Seen& seen) {
  if (seen.weight <= 0) return;
  const model::Frame* const frame = is_held(seen.state) ? nullptr : seen.stack->users_frame();
  Total total{.first = seen, .looks = seen.looks};
  if (is_held(seen.state)) total.first.ranges = nullptr;
  total.states.add(seen.state, seen.weight);
  weight_ = saturating_add(weight_, seen.weight);
  add(frame
          ? Key{frame->file, symbols::function_around(*frame).function, seen.stack->library_call, frame->line}
          : Key{nullptr, nullptr, total.first.ranges, static_cast<uint32_t>(seen.state)},
      total);
}

void RunningTotals::add(const RunningTotals& more) {
  weight_ = saturating_add(weight_, more.weight_);
  for (const auto& [key, total] : more.totals_) add(key, total);
}

// A line that first comes after so many others cannot be one of the large ones, unless the program has
// changed.
void RunningTotals::add(const Key& key, const Total& total) {
  if (const auto known = totals_.find(key); known != totals_.end()) {
    known->second.states.add(total.states);
    known->second.looks += total.looks;
  } else if (totals_.size() < kMostLines || is_held(total.first.state)) {
    totals_.emplace(key, total);
  }
}

std::vector<Running> RunningTotals::split(Time whole, Places& places, size_t most) const {
  std::vector<const Total*> largest;
  largest.reserve(totals_.size());
  for (const auto& [key, total] : totals_) largest.push_back(&total);
  std::ranges::sort(largest, {}, [](const Total* each) {
    return std::tuple(is_held(each->first.state), -each->states.total(), each->first.stack->index,
                      each->first.state);
  });
  const auto held =
      std::ranges::find_if(largest, [](const Total* each) { return is_held(each->first.state); });
  largest.erase(largest.begin() + std::min(held - largest.begin(), static_cast<ptrdiff_t>(most)), held);
  std::vector<Running> rows;
  for (const Total* total : largest) {
    const model::HostStack& stack = *total->first.stack;
    const model::Frame* const frame = stack.users_frame();
    // Samples stand for all of the time, but what was measured has no claim on any other.
    const bool is_measured = stack.process->is_traced;
    const auto time = static_cast<Time>(static_cast<__int128>(whole) * total->states.total() /
                                        (is_measured ? std::max(weight_, whole) : weight_));
    const auto looks = static_cast<uint64_t>(std::llround(total->looks));
    if (is_held(total->first.state)) {
      rows.push_back({.state = total->first.state, .time = time, .samples = looks});
      continue;
    }
    if (is_measured && !frame && !total->first.ranges) continue;
    rows.push_back({.place = places.of(stack),
                    .function = frame ? *symbols::function_around(*frame).function : "",
                    .call = stack.library_call ? *stack.library_call : "",
                    .ranges = !frame && total->first.ranges ? *total->first.ranges : "",
                    .state = total->states.most_common(),
                    .time = time,
                    .samples = is_measured ? std::nullopt : std::optional(looks)});
  }
  return rows;
}

}  // namespace clprof::analysis
