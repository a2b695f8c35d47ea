#include "analysis/advice/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/advice/advice_text.hpp"

namespace clprof::analysis {
namespace {

constexpr Time kLeastSaving = 1'000'000;
constexpr size_t kMostAdvice = 10;

struct Threshold {
  std::string_view name;
  uint64_t count;  // how often it must happen
  Time percent;    // of the steady state; for a slow start, of the whole run
  bool by_line;
};

// In the order of `Rule`.
constexpr auto kThresholds = std::to_array<Threshold>({
    {"host_work", 1, 5, true},
    {"slow_start", 1, 25, true},
    {"launch_bound", 50, 10, false},
    {"sync_in_loop", 5, 5, true},
    {"small_copies", 50, 5, false},
    {"pageable_copies", 3, 5, true},
    {"build_in_loop", 2, 5, true},
    {"allocation_in_loop", 5, 5, true},
    {"small_work_groups", 1, 10, true},
    {"no_overlap", 5, 10, false},
    {"no_tensor_cores", 1, 10, false},
    {"unbalanced_rank", 1, 5, false},
});

const Threshold& threshold(Rule rule) { return kThresholds[static_cast<size_t>(rule)]; }

bool is_worth_it(Rule rule, Time saves, Time whole) {
  return saves >= kLeastSaving && saves >= whole / 100 * threshold(rule).percent;
}

// Losses come in the order of their rules and lines. A finding is named after its largest.
std::vector<Finding> gather(const Losses& losses) {
  std::vector<Finding> findings;
  Time largest = 0;
  for (const auto& [key, loss] : losses.all()) {
    if (findings.empty() || findings.back().rule != key.rule ||
        (threshold(key.rule).by_line && findings.back().place != key.place)) {
      findings.push_back({key.rule, key.place, key.after, 1, loss});
      largest = loss.time;
      continue;
    }
    Finding& whole = findings.back();
    whole.lines += key.place != whole.place;
    if (loss.time > largest)
      std::tie(whole.place, whole.after, largest) = std::tie(key.place, key.after, loss.time);
    whole.loss.add(loss);
  }
  return findings;
}

// `slack` is the time that this device has to wait for a busier one anyway.
std::vector<Advice> advise_on(const DeviceFindings& device, Time slack) {
  const DeviceLedger& ledger = *device.ledger;
  std::vector<Advice> all;
  for (const Finding& finding : gather(*device.losses)) {
    Time saves = finding.loss.time;
    if (finding.rule == Rule::host_work || finding.rule == Rule::sync_in_loop) saves -= slack;
    if (finding.rule == Rule::no_overlap) {
      const bool some_overlap = device.losses->lone_copy_time < device.losses->copy_time / 10 * 9;
      saves = some_overlap ? 0 : std::min(saves, ledger.total(Phase::steady, Cause::kernel));
    }
    const Time whole = finding.rule == Rule::slow_start ? ledger.wall() : ledger.wall(Phase::steady);
    if (finding.loss.count < threshold(finding.rule).count || !is_worth_it(finding.rule, saves, whole))
      continue;
    all.push_back(put_in_words(finding, ledger));
    all.back().saves = saves;
  }
  return all;
}

}  // namespace

std::string_view to_string(Rule rule) { return threshold(rule).name; }

std::vector<Advice> advise(const std::vector<DeviceFindings>& devices,
                           const std::optional<RankSpread>& ranks) {
  Time most_busy = 0, longest = 0;
  for (const DeviceFindings& device : devices) {
    most_busy = std::max(most_busy, device.ledger->busy(Phase::steady));
    longest = std::max(longest, device.ledger->wall(Phase::steady));
  }
  std::vector<Advice> found;
  for (const DeviceFindings& device : devices) {
    const Time slack = ranks ? most_busy - device.ledger->busy(Phase::steady) : 0;
    // A device that is used for a moment does not hold up the run.
    for (Advice& advice : advise_on(device, slack)) {
      if (advice.saves >= longest / 100) found.push_back(std::move(advice));
    }
  }
  if (ranks) {
    Advice advice = put_in_words(*ranks);
    constexpr Time kEvenWithin = 10;  // a tenth
    if (advice.saves > ranks->median / kEvenWithin && is_worth_it(advice.rule, advice.saves, longest))
      found.push_back(std::move(advice));
  }
  std::ranges::stable_sort(found, std::greater(), &Advice::saves);

  std::vector<Advice> ranked;
  for (Advice& advice : found) {
    const bool is_said = std::ranges::any_of(ranked, [&](const Advice& said) {
      return said.rule == advice.rule && (!threshold(said.rule).by_line || said.place == advice.place);
    });
    if (!is_said && ranked.size() < kMostAdvice) ranked.push_back(std::move(advice));
  }
  return ranked;
}

}  // namespace clprof::analysis
