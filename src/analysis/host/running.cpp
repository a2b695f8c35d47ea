#include "analysis/host/running.hpp"

#include <fmt/core.h>
#include <cmath>
#include <numeric>

#include "analysis/host/pieces.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/attribution.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kMostLeaves = 2000, kMostLines = 4000, kLongestInSentence = 60;

// A qualified name tells most at its end.
std::string in_sentence(const std::string& name) {
  return ellipsized_at_start(printable(name), kLongestInSentence);
}

std::string in_figures(Time time, std::optional<uint64_t> samples) {
  return samples ? format_estimate(static_cast<double>(time), *samples)
                 : format_duration(static_cast<double>(time));
}

std::string function_of(const model::Frame& frame) {
  return symbols::plain_name(symbols::function_around(frame));
}

// What a piece's samples have in common, as far as it is one thing: the function that its line calls.
void name_call(const HostPiece& piece, Running& row) {
  std::map<std::string, Time> calls;
  Time backward = 0;
  for (const RunningTotals::Total* total : piece.totals) {
    const model::HostStack& stack = *total->first.stack;
    const model::Frame* const next = piece.next_frame(stack);
    const std::string call = next ? function_of(*next) : stack.library_call ? *stack.library_call : "";
    calls[call] = saturating_add(calls[call], total->states.total());
    if (symbols::is_in_backward_pass(stack)) backward = saturating_add(backward, total->states.total());
  }
  const auto& [call, time] =
      *std::ranges::max_element(calls, {}, [](const auto& each) { return each.second; });
  const Time nearly_all = piece.weight - piece.weight / 10;
  if (time >= nearly_all && call != row.function) row.call = call;
  row.is_backward = backward >= nearly_all;
  row.is_awaiting = piece.stack().is_awaiting && row.call == *piece.stack().library_call;
}

// The most that is known of where a sample was, beyond what its row says. Empty if that is nothing.
std::string leaf_name(const RunningTotals::Total& total, const HostPiece& piece, const Running& row) {
  const model::HostStack& stack = *total.first.stack;
  if (piece.next_frame(stack)) {
    const model::Frame& last = *stack.users_frame();
    const std::string name = in_sentence(stack.library_call ? *stack.library_call : function_of(last));
    return last.line == 0 ? name : name + " at " + printable(symbols::short_source(last, *stack.process));
  }
  if (stack.library_call && *stack.library_call != row.call) return in_sentence(*stack.library_call);
  return stack.leaf && total.has_leaf ? in_sentence(symbols::plain_name(*stack.leaf)) : "";
}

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

Seen seen_in(const model::HostSample& sample, Time from, Time until) {
  using model::ThreadState;
  const Time weight = sample.weight_in(from, until);
  const bool works =
      weight > 0 && sample.state == ThreadState::blocked && symbols::is_in_backward_pass(*sample.stack);
  return {sample.stack, sample.ranges, works ? ThreadState::running : sample.state, weight,
          sample.looks_in(weight)};
}

Time sampling_error(Time time, uint64_t samples) {
  const double error = samples != 0 ? 1.96 * static_cast<double>(time) / std::sqrt(samples) : 0;
  return static_cast<Time>(std::min<double>(error, model::kLongestRun));
}

std::string Leaf::describe() const { return in_figures(time, samples) + " in " + name; }

void keep_largest(std::vector<Leaf>& leaves, Time whole) {
  constexpr size_t kMost = 3;
  constexpr uint64_t kFewestSamples = 3;
  std::erase_if(leaves, [&](const Leaf& leaf) {
    return leaf.name.empty() || leaf.time < whole / 10 ||
           leaf.samples.value_or(kFewestSamples) < kFewestSamples;
  });
  std::ranges::stable_sort(leaves, std::greater(), &Leaf::time);
  leaves.resize(std::min(leaves.size(), kMost));
}

std::string describe_leaves(const std::vector<Leaf>& leaves) {
  std::string text;
  for (const Leaf& leaf : leaves) text += (text.empty() ? "of which " : ", ") + leaf.describe();
  return text;
}

std::string Running::where() const {
  if (is_held(state)) return std::string(model::in_words(state));
  if (!has_stack()) {
    if (!ranges.empty()) return "in the range " + in_sentence(ranges);
    return symbols::is_native(*process) ? "with no stack" : "with no Python stack";
  }
  const std::string callee = is_backward ? "the backward pass" : is_awaiting ? "an await" : in_sentence(call);
  if (function.empty()) return "in " + callee;
  const std::string line = !place ? "in " + in_sentence(function)
                           : function == "<module>"
                               ? "at " + place->label
                               : fmt::format("in {} at {}", in_sentence(function), place->label);
  return callee.empty() ? line : fmt::format("in {}{} {}", callee, is_awaiting ? "" : ", called", line);
}

std::string Running::describe() const {
  const bool tells_state =
      samples && !is_held(state) && !is_awaiting && (!has_stack() || state != model::ThreadState::running);
  return fmt::format("{} {}{}", in_figures(time, samples), where(),
                     tells_state ? fmt::format(" ({})", model::in_words(state)) : "");
}

void RunningTotals::add(const Seen& seen) {
  if (seen.weight <= 0) return;
  const model::HostStack& stack = *seen.stack;
  const model::Frame* const frame = stack.users_frame();
  Total total{.first = seen, .looks = seen.looks};
  total.states.add(seen.state, seen.weight);
  weight_ = saturating_add(weight_, seen.weight);
  const auto state = static_cast<uint32_t>(seen.state);
  if (is_held(seen.state)) return add({.line_or_state = state}, total);
  if (!frame)
    return add(
        {.call_or_ranges = stack.library_call ? stack.library_call : seen.ranges, .line_or_state = state},
        total);
  add({frame->caller, frame->file, frame->function, stack.library_call, frame->line,
       stack.leaf ? stack.leaf->function : nullptr},
      total);
}

void RunningTotals::add(const RunningTotals& more) {
  weight_ = saturating_add(weight_, more.weight_);
  for (const auto& [key, total] : more.totals_) add(key, total);
}

// A leaf or a line that first comes after so many others cannot be one of the large ones, unless the program
// has changed. A leaf's time still counts for its call.
void RunningTotals::add(Key key, Total total) {
  if (totals_.size() >= kMostLeaves && !totals_.contains(key)) {
    key.leaf = nullptr;
    total.has_leaf = false;
  }
  if (const auto known = totals_.find(key); known != totals_.end()) {
    known->second.states.add(total.states);
    known->second.looks += total.looks;
  } else if (totals_.size() < kMostLines || is_held(total.first.state)) {
    totals_.emplace(key, total);
  }
}

std::vector<Running> RunningTotals::split(Time whole, Places& places, size_t most) const {
  std::vector<const Total*> totals;
  totals.reserve(totals_.size());
  for (const auto& [key, total] : totals_) totals.push_back(&total);
  std::vector<Running> rows;
  for (const HostPiece& piece : largest_pieces(std::move(totals), places, most)) {
    const model::Process& process = *piece.stack().process;
    // Samples stand for all of the time, but what was measured has no claim on any other.
    const auto share = [&](Time weight) {
      return static_cast<Time>(static_cast<__int128>(whole) * weight /
                               (process.is_traced ? std::max(weight_, whole) : weight_));
    };
    const auto count = [&](double looks) {
      return process.is_traced ? std::nullopt : std::optional(static_cast<uint64_t>(std::llround(looks)));
    };
    StateTimes states;
    double looks = 0;
    for (const Total* total : piece.totals) {
      states.add(total->states);
      looks += total->looks;
    }
    Running row{.process = &process,
                .state = states.most_common(),
                .time = share(piece.weight),
                .samples = count(looks)};
    if (!is_held(row.state)) {
      row.place = places.of(piece.frame(), process);
      if (piece.frame()) row.function = function_of(*piece.frame());
      name_call(piece, row);
      if (const std::string* const ranges = piece.totals[0]->first.ranges; ranges && !row.has_stack())
        row.ranges = *ranges;
      if (process.is_traced && !row.has_stack() && row.ranges.empty()) continue;
      std::map<std::string, std::pair<Time, double>> leaves;
      for (const Total* total : piece.totals) {
        auto& [time, leaf_looks] = leaves[row.is_backward ? "" : leaf_name(*total, piece, row)];
        time = saturating_add(time, total->states.total());
        leaf_looks += total->looks;
      }
      for (const auto& [name, sum] : leaves)
        row.leaves.push_back({name, share(sum.first), count(sum.second)});
      keep_largest(row.leaves, row.time);
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace clprof::analysis
