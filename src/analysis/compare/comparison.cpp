#include "analysis/compare/comparison.hpp"

#include <fmt/core.h>
#include <cmath>

#include "analysis/compare/one_run.hpp"
#include "analysis/compare/several_runs.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using OfRuns = std::span<const Measure* const>;

// Of calling anything in a comparison of a program with itself slower or faster.
constexpr double kFalseAlarms = 0.005;
// A range that lies wholly beyond such a factor is proof enough, as a few runs can give no more. Small rows
// are many and noisy.
constexpr double kPlainFactor = 1.25, kPlainFactorOfSmall = 2, kSmallStake = 0.02;
// Nine interim analyses of growing data raise false alarms about as often as this many independent tests.
constexpr double kEquivalentTests = 4;

Time as_time(double nanoseconds) {
  return std::llround(std::min(nanoseconds, static_cast<double>(model::kLongestRun)));
}

std::vector<double> totals_of(OfRuns side) {
  std::vector<double> totals;
  for (const Measure* measure : side) totals.push_back(measure ? static_cast<double>(measure->total) : 0);
  return totals;
}

Amount mean_of(OfRuns side) {
  if (side.size() == 1) return side[0] ? Amount(*side[0]) : Amount();
  Amount sum;
  double total = 0;
  for (const Measure* measure : side) {
    if (!measure) continue;
    sum = {sum.calls + measure->calls, 0, sum.is_estimate || measure->is_estimate};
    total += static_cast<double>(measure->total);
  }
  const uint64_t calls = std::max<uint64_t>((sum.calls + side.size() / 2) / side.size(), sum.calls != 0);
  return {calls, as_time(total / static_cast<double>(side.size())), sum.is_estimate};
}

bool is_within(const Change& change, double limit) {
  const auto range = change.range();
  return range ? range->first >= -limit && range->second <= limit : change.noise == 0 && change.change() == 0;
}

// Noise falls with the root of the runs, until it is below the change, or leaves it within the limit.
std::string runs_wanted(const Change& change, double least_change, double limit, size_t runs) {
  constexpr double kMostNamed = 1000;
  const double size = std::abs(static_cast<double>(change.change()));
  const double room = static_cast<double>(change.before.total) * limit / 100 - size;
  const double shrink = std::min(least_change / std::max(size, 1.0),
                                 room > 0 ? static_cast<double>(*change.noise) / room : HUGE_VAL);
  const double wanted = std::max(static_cast<double>(runs) * shrink * shrink, static_cast<double>(runs + 2));
  if (runs < 5) return "more runs a side";
  return wanted > kMostNamed ? "a quieter machine, or longer runs"
                             : fmt::format("about {:.0f} runs a side", std::ceil(wanted / 5) * 5);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 6> kWords{"same",         "slower", "faster",
                                                   "inconclusive", "added",  "removed"};
  return kWords[static_cast<size_t>(verdict)];
}

std::optional<double> Change::percent() const {
  if (before.total == 0) return std::nullopt;
  return percent_of(change(), before.total);
}

std::optional<std::pair<double, double>> Change::range() const {
  if (before.total == 0 || !noise) return std::nullopt;
  const double middle = percent_of(change(), before.total), half = percent_of(*noise, before.total);
  return std::pair(std::max(middle - half, -100.0), middle + half);
}

Change Judge::operator()(std::string name, OfRuns before, OfRuns after, double stake) const {
  Change change{.name = std::move(name), .before = mean_of(before), .after = mean_of(after)};
  if (change.before.calls == 0 || change.after.calls == 0) {
    change.verdict = change.after.calls != 0    ? Verdict::added
                     : change.before.calls != 0 ? Verdict::removed
                                                : Verdict::same;
    return change;
  }
  const bool has_one_run = before.size() == 1 && after.size() == 1;
  const double most = limit.value_or(kUsualLimit), least_limit = std::min(most, kUsualLimit);
  double least_change = HUGE_VAL;
  if (!has_one_run) {
    const Totals totals(totals_of(before), totals_of(after), are_paired);
    const double tries = is_sequential ? kEquivalentTests : 1;
    change.noise = as_time(totals.noise(kMissChance / tries));
    const double evidence = std::max(
        totals.evidence(kFalseAlarms * stake / tries),
        totals.evidence(kMissChance / tries, stake < kSmallStake ? kPlainFactorOfSmall : kPlainFactor));
    if (evidence > 0) least_change = std::abs(static_cast<double>(change.change())) / evidence;
  } else if (change.change() == 0 && change.before.calls == change.after.calls) {
    change.noise = 0;
  } else if (const auto found = compare_within_runs(*before[0], *after[0], least_limit, shares_cores)) {
    change.noise = as_time(found->noise);
    least_change = found->least_change;
  }

  if (is_within(change, least_limit)) return change;
  if (std::abs(static_cast<double>(change.change())) > least_change) {
    change.verdict = change.change() > 0 ? Verdict::slower : Verdict::faster;
  } else if (!is_within(change, most)) {
    change.verdict = Verdict::inconclusive;
    change.would_settle =
        has_one_run ? "several runs a side, as clprof compare makes"
                    : runs_wanted(change, least_change, most, std::min(before.size(), after.size()));
  }
  return change;
}

}  // namespace clprof::analysis
