#include "analysis/compare/one_run.hpp"

#include <cmath>
#include <numeric>

#include "analysis/compare/several_runs.hpp"

namespace clprof::analysis {
namespace {

// Neighbouring steps are slowed together, so only a few long batches are close to independent.
constexpr size_t kFewestReplicates = 3, kBatches = 10;
// Other programs can slow a whole run on the host's cores. Proof there takes an interval beyond the first
// factor, or even the slower side's fastest replicate beyond the second, over the other side's median.
constexpr double kDriftOnHost = 2, kDriftOfFastest = 1.5;
// Of fewer replicates on a shared processor, even the fastest may have been disturbed.
constexpr size_t kFewestForFastest = 20;
// Which core a driver's thread runs on can add this much to each command of a run, in nanoseconds.
constexpr double kDriftOfCommand = 2000;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

// One side's replicates. Each is scaled to what the figure would be if all were like it, so that runs of
// different lengths can be set side by side.
class Replicates {
 public:
  Replicates(const Measure& measure, bool are_steps)
      : series_(are_steps ? measure.steps : measure.launches),
        is_median_(measure.is_median),
        covered_(are_steps && !is_median_ ? series_.total() : static_cast<double>(measure.total)),
        rest_(static_cast<double>(measure.total) - covered_) {}

  uint64_t count() const { return series_.count(); }
  bool are_enough() const { return count() >= kFewestReplicates && series_.total() > 0; }
  double covered() const { return covered_; }
  double rest() const { return rest_; }

  std::vector<double> each() const { return scaled(series_.batch_means()); }
  std::vector<double> batches() const {
    if (!is_median_) return scaled(series_.batch_means(kBatches));
    const std::vector<double> all = each();
    std::vector<double> medians(std::min(all.size(), kBatches));
    const auto start_of = [&](size_t batch) {
      return all.begin() + static_cast<ptrdiff_t>(batch * all.size() / medians.size());
    };
    for (size_t i = 0; i < medians.size(); ++i) medians[i] = median_of({start_of(i), start_of(i + 1)});
    return medians;
  }

 private:
  std::vector<double> scaled(std::vector<double> means) const {
    const double factor = is_median_ ? 1 : covered_ * static_cast<double>(count()) / series_.total();
    for (double& mean : means) mean *= factor;
    return means;
  }

  const Series& series_;
  bool is_median_;
  double covered_, rest_;
};

// One batch with most of the time would set the ratio by itself, and so seem to agree with it.
bool is_spread_out(const std::vector<double>& batches) {
  return 2 * std::ranges::max(batches) < std::accumulate(batches.begin(), batches.end(), 0.0);
}

// So few steps may fall apart by chance. This is the two-sided p-value of a Mann-Whitney U of zero.
bool are_too_few_to_rank(size_t of_one, size_t of_other) {
  double chance = 2;
  for (size_t i = 1; i <= of_one; ++i) chance *= static_cast<double>(i) / static_cast<double>(of_other + i);
  return chance > kMissChance;
}

// A processor that is shared with a busy neighbour can keep the steps of two runs apart, but it also scatters
// them by more than that gap.
bool never_overlap(const std::vector<double>& slower, const std::vector<double>& faster, bool shares_cores) {
  const auto [least, most] = std::ranges::minmax(slower);
  const auto [other_least, other_most] = std::ranges::minmax(faster);
  const double scatter = shares_cores ? std::max(most - least, other_most - other_least) : 0;
  return least - other_most > scatter && !are_too_few_to_rank(slower.size(), faster.size());
}

std::optional<WithinRuns> compare_replicates(const Measure& before, const Measure& after, bool are_steps,
                                             double limit, bool shares_cores) {
  const Replicates old_side(before, are_steps), new_side(after, are_steps);
  if (!old_side.are_enough() || !new_side.are_enough() || before.total <= 0 ||
      old_side.covered() + new_side.covered() < old_side.rest() + new_side.rest())
    return std::nullopt;
  // No replicate vouches for these.
  const double unreplicated = std::abs(new_side.rest() - old_side.rest()) +
                              static_cast<double>(before.sampling_error) +
                              static_cast<double>(after.sampling_error);
  // Pairing cancels the variety that repeats in each run, as when later steps have more to do.
  const std::vector<double> old_batches = old_side.batches(), new_batches = new_side.batches();
  const bool are_paired =
      old_side.count() == new_side.count() && is_spread_out(old_batches) && is_spread_out(new_batches);
  const double ratio = static_cast<double>(after.total) / static_cast<double>(before.total);
  const double noise = Totals(old_batches, new_batches, are_paired).error(ratio, kMissChance) + unreplicated;

  const auto change_by = [&](double factor) {
    return static_cast<double>(before.total) * (ratio > 1 ? factor - 1 : 1 - 1 / factor);
  };
  const double factor = 1 + limit / 100;
  const bool is_of_same_commands = !before.is_on_host && before.calls == after.calls;
  const double placement =
      shares_cores && is_of_same_commands ? kDriftOfCommand * static_cast<double>(before.calls) : 0;
  const std::vector<double> slower = (ratio > 1 ? new_side : old_side).each(),
                            faster = (ratio > 1 ? old_side : new_side).each();
  if (are_steps && never_overlap(slower, faster, shares_cores))
    return WithinRuns{noise, std::max(unreplicated + change_by(factor), placement)};
  const bool is_fastest_slower = std::ranges::min(slower) > kDriftOfFastest * median_of(faster) &&
                                 (!shares_cores || slower.size() >= kFewestForFastest);
  const bool may_be_drift = (shares_cores || before.is_on_host) && !is_fastest_slower;
  return WithinRuns{noise, std::max(noise + change_by(may_be_drift ? kDriftOnHost : factor), placement)};
}

}  // namespace

std::optional<WithinRuns> compare_within_runs(const Measure& before, const Measure& after, double limit,
                                              bool shares_cores) {
  // In a sampled log, a step has the times of only some of its commands.
  if (!before.is_estimate && !after.is_estimate) {
    if (const auto found = compare_replicates(before, after, true, limit, shares_cores)) return found;
  }
  return compare_replicates(before, after, false, limit, shares_cores);
}

}  // namespace clprof::analysis
