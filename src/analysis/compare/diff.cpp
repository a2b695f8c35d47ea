#include "analysis/compare/diff.hpp"

#include <cmath>

#include "analysis/compare/matching.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using Runs = std::vector<MeasuredRun>;

// Each two runs in a row are one of each side.
bool took_turns(const Runs& before, const Runs& after) {
  if (before.size() != after.size() || before.size() < 2) return false;
  for (size_t i = 1; i < before.size(); ++i) {
    if (std::max(before[i - 1].start, after[i - 1].start) >= std::min(before[i].start, after[i].start))
      return false;
  }
  return true;
}

class Comparer {
 public:
  Comparer(const Runs& before, const Runs& after, const Judge& judge)
      : before_(before), after_(after), judge_(judge) {}

  // `pick` gives a run's measure, or null.
  Change one(const std::string& name, double stake, auto&& pick) const {
    const auto of = [&](const Runs& runs) {
      std::vector<const Measure*> measures;
      for (const MeasuredRun& run : runs) measures.push_back(pick(run));
      return measures;
    };
    return judge_(name, of(before_), of(after_), stake);
  }

  // Rows share the stake by their time.
  std::vector<Change> all(Measures MeasuredRun::*table, double stake) const {
    std::map<std::string, double> times;
    double sum = 0;
    for (const Runs* side : {&before_, &after_}) {
      for (const MeasuredRun& run : *side) {
        for (const auto& [name, measure] : run.*table) {
          times[name] += static_cast<double>(measure.total) + 1;
          sum += static_cast<double>(measure.total) + 1;
        }
      }
    }
    std::vector<Change> changes;
    for (const auto& entry : times) {
      const std::string& name = entry.first;
      changes.push_back(one(name, stake * entry.second / sum, [&](const MeasuredRun& run) {
        const auto found = (run.*table).find(name);
        return found != (run.*table).end() ? &found->second : nullptr;
      }));
    }
    std::ranges::stable_sort(changes, std::greater(), [](const Change& row) {
      return std::tuple(row.verdict != Verdict::same && row.verdict != Verdict::inconclusive,
                        row.verdict != Verdict::same, std::abs(row.change()));
    });
    return changes;
  }

 private:
  const Runs& before_;
  const Runs& after_;
  const Judge& judge_;
};

// The whole passes only if it is shown to be within the limit. A row counts if it has lost a hundredth of all
// rows' time.
void hold_to_limit(Diff& result, double limit) {
  const auto has_risen = [&](const Change& each) {
    return each.change() > 0 && each.percent().value_or(HUGE_VAL) > limit;
  };
  const auto fail = [&](const Change& each) {
    (each.verdict == Verdict::slower && has_risen(each) ? result.regressions : result.undecided)
        .push_back(each);
  };
  Time all = 0;
  for (const Change& row : result.rows) all = saturating_add(all, row.before.total);
  for (const Change& row : result.rows) {
    if (row.verdict != Verdict::added && has_risen(row) && row.change() >= all / 100) fail(row);
  }
  const auto range = result.whole.range();
  if (result.whole.verdict != Verdict::same && result.whole.verdict != Verdict::faster &&
      (!range || range->second > limit))
    fail(result.whole);
  // One run's steps are at the mercy of the host's other work, so only `--by step` holds them to the limit.
  if (!result.has_several_runs()) return;
  for (const Change* other : {result.step ? &*result.step : nullptr, result.wall ? &*result.wall : nullptr}) {
    if (other && other->verdict == Verdict::slower && has_risen(*other)) fail(*other);
  }
}

// The work that such a run never did would look like a gain. An error that the old side has too is taken for
// the program's habit, as when a tuner tries kernels that do not build.
std::string flaw_in(const Side& before, const Side& after) {
  const bool is_habit =
      std::ranges::any_of(before.runs, [](const auto& run) { return !run.mishaps.empty(); });
  for (const Side* side : {&after, &before}) {
    for (const MeasuredRun& run : side->runs) {
      if (!run.flaw.empty()) return run.name + ": " + run.flaw;
      if (!run.mishaps.empty() && !is_habit) return run.name + ": " + run.mishaps;
    }
  }
  return "";
}

// The median step is spared, since it does not depend on how many steps there were.
void withhold_verdicts(Diff& result) {
  const auto withhold = [](Change& change) {
    if (change.verdict == Verdict::added || change.verdict == Verdict::removed) return;
    change.verdict = Verdict::inconclusive;
    change.would_settle = "runs that do all of their work";
  };
  std::ranges::for_each(result.rows, withhold);
  std::ranges::for_each(result.causes, withhold);
  withhold(result.device);
  if (result.wall) withhold(*result.wall);
  if (result.by != "step") withhold(result.whole);
}

// What the logs do not cover gets a cause of its own, so that the causes still add up to the wall time.
void time_whole_commands(Runs& before, Runs& after, const std::string& by) {
  const auto is_timed = [](const MeasuredRun& run) { return run.command_time && !run.is_excerpt; };
  if (!std::ranges::all_of(before, is_timed) || !std::ranges::all_of(after, is_timed)) return;
  for (Runs* side : {&before, &after}) {
    for (MeasuredRun& run : *side) {
      // A process that was left in the background may outlast its command.
      const Time unrecorded = std::max<Time>(*run.command_time - run.wall.total, 0);
      run.wall.total += unrecorded;
      Measures& causes = by == "cause" ? run.rows : run.causes;
      if (!causes.empty()) causes["unrecorded"] = {{1, unrecorded}};
    }
  }
}

std::vector<Setup> setups_of(const Runs& runs) {
  std::vector<Setup> setups;
  for (const MeasuredRun& run : runs) setups.push_back(run.setup);
  return setups;
}

// Inferred steps may be off by one at either end.
void note_step_counts(Diff& result, const Change& step, bool are_inferred) {
  const auto [fewer, more] = std::minmax(step.before.calls, step.after.calls);
  if (more - fewer > std::max<uint64_t>(fewer / 20, are_inferred))
    result.differences.push_back(
        {Aspect::steps, format_count(step.before.calls), format_count(step.after.calls)});
}

// Then the two sides may have been cut at different loops.
bool are_counts_far_apart(const Change& step) {
  const auto [fewer, more] = std::minmax(step.before.calls, step.after.calls);
  return 2 * more > 3 * fewer;
}

}  // namespace

// Start-up makes wall time noisy, so it is waited for only while it looks changed.
bool Diff::is_clear() const {
  const auto is_surely_over = [&](const Change& each) {
    return !each.range() || each.range()->first > *limit;
  };
  if (!refusal.empty() || !flaw.empty()) return true;
  if (whole.verdict == Verdict::inconclusive) return false;
  if (std::ranges::any_of(regressions, is_surely_over)) return true;
  const auto looks_changed = [&](const Change& each) {
    return each.verdict == Verdict::inconclusive &&
           std::abs(each.percent().value_or(0)) > limit.value_or(kUsualLimit);
  };
  return passes() && !(wall && looks_changed(*wall)) && !(step && looks_changed(*step));
}

Diff diff(Side before, Side after, const std::string& by, std::optional<double> limit, bool is_sequential) {
  Diff result{by, {before.name, after.name}, {before.runs.size(), after.runs.size()}, limit};
  Judge judge{limit, took_turns(before.runs, after.runs), is_sequential};
  result.differences = differences_between(setups_of(before.runs), setups_of(after.runs));
  time_whole_commands(before.runs, after.runs, by);
  const std::map<std::string, PairedKernels> paired = pair_by_operator(before.runs, after.runs);
  const Measures latest = after.runs.back().rows;
  std::map<std::string, std::string> old_names;
  bool have_steps = true, have_walls = true, are_steps_inferred = false;
  for (Side* side : {&before, &after}) {
    for (MeasuredRun& run : side->runs) {
      auto former = follow_edits(run.rows, latest);
      if (side == &before) old_names = std::move(former);
      judge.shares_cores |= run.shares_cores;
      are_steps_inferred |= run.are_steps_inferred;
      have_steps &= run.step.has_value();
      result.is_of_imports |= run.is_imported;
      have_walls &= run.wall.calls != 0;
      result.is_complete &= run.is_complete;
      // A run that recorded nothing would pass any limit.
      if (limit && result.refusal.empty() && run.device.calls == 0)
        result.refusal = run.name + ": no timed commands to compare";
    }
  }

  const auto peak_of = [](const Side& side) {
    return std::ranges::max_element(side.runs, {}, &MeasuredRun::peak_memory)->peak_memory;
  };
  if (const auto old_peak = peak_of(before), new_peak = peak_of(after); old_peak && new_peak)
    result.peak_memory = {*old_peak, *new_peak};

  const Comparer compare(before.runs, after.runs, judge);
  constexpr double kOfWhole = 0.4, kOfRows = 0.25, kOfCauses = 0.15, kOfOthers = 0.1;
  const auto step_of = [](const MeasuredRun& run) { return &*run.step; };
  result.rows = compare.all(&MeasuredRun::rows, kOfRows);
  for (Change& row : result.rows) {
    row.old_name = old_names[row.name];
    if (const auto found = paired.find(row.name); found != paired.end()) row.kernels = found->second;
  }
  result.causes = compare.all(&MeasuredRun::causes, kOfCauses);
  result.device = compare.one("all device time", by == "step" ? kOfOthers : kOfWhole,
                              [](const MeasuredRun& run) { return &run.device; });
  if (have_walls)
    result.wall = compare.one("wall time", kOfOthers, [](const MeasuredRun& run) { return &run.wall; });
  result.whole = by == "step" ? compare.one("median step", kOfWhole, step_of) : result.device;
  if (have_steps) {
    Change step = by == "step" ? result.whole : compare.one("median step", kOfOthers, step_of);
    note_step_counts(result, step, are_steps_inferred);
    if (by != "step" && !(are_steps_inferred && are_counts_far_apart(step))) result.step = std::move(step);
  }
  if (result.flaw = flaw_in(before, after); !result.flaw.empty()) {
    withhold_verdicts(result);
    if (limit) result.refusal = result.flaw + ", so --fail-over cannot judge it";
  }
  if (limit) hold_to_limit(result, *limit);
  if (!result.refusal.empty()) result.undecided.clear();
  return result;
}

}  // namespace clprof::analysis
