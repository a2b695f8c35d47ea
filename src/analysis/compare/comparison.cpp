#include "analysis/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace clprof::analysis {
namespace {

constexpr double kStandardErrors = 3;
constexpr double kErrorsIn95Percent = 1.96;

void add(Measure& sum, const Measure& more) {
  sum = {sum.calls + more.calls,
         saturating_add(sum.total, more.total),
         {sum.noise.variance + more.noise.variance, sum.noise.spread + more.noise.spread},
         sum.is_estimate || more.is_estimate};
}

class Namer {
 public:
  Namer(const model::Model& model, std::string_view key) : model_(model), key_(key) {
    std::vector<const model::Process*> by_start;
    for (const model::Process& process : model.processes) by_start.push_back(&process);
    std::ranges::stable_sort(by_start, {}, &model::Process::start);
    for (const model::Process* process : by_start) numbers_.emplace(process, numbers_.size() + 1);
  }

  std::string lasting_name(const SummaryRow& row) const {
    const model::Process& process = *row.main_site->process;
    std::string name = row.name;
    const auto replace = [&](const std::string& text, const std::string& with) {
      if (const size_t at = name.rfind(text); at != std::string::npos) name.replace(at, text.size(), with);
    };
    if ((key_ == "line" || key_ == "function") && process.folder.size() > 1)
      replace(process.folder + "/", "");
    if (key_ == "rank" || key_ == "queue") {
      if (model_.has_several_hosts()) replace(" on " + process.host, "");
      replace(fmt::format("pid {}", process.pid), fmt::format("process {}", numbers_.at(&process)));
    }
    return name;
  }

 private:
  const model::Model& model_;
  std::string_view key_;
  std::map<const model::Process*, size_t> numbers_;
};

// Many calls make the standard error tiny, but clocks and caches shift all of a run's durations together. So
// two runs whose middle halves overlap are not told apart either.
Change judge(std::string name, const Measure& before, const Measure& after) {
  Change change{std::move(name), before, after};
  const double noise = std::max(kStandardErrors * std::sqrt(before.noise.variance + after.noise.variance),
                                (before.noise.spread + after.noise.spread) / 2);
  change.noise = static_cast<Time>(std::min<double>(noise, model::kLongestRun));
  if (before.calls == 0 || after.calls == 0) {
    change.verdict = after.calls != 0 ? Verdict::added : before.calls != 0 ? Verdict::removed : Verdict::same;
  } else if (std::abs(change.change()) > change.noise) {
    change.verdict = change.change() > 0 ? Verdict::slower : Verdict::faster;
  }
  return change;
}

}  // namespace

Measures measure_groups(const model::Model& model, const Grouping& grouping,
                        const std::vector<SummaryRow>& rows, const std::map<std::string, Noise>& noise) {
  Measures measures{.whole_name = "all device time"};
  const Namer namer(model, grouping.name);
  for (const SummaryRow& row : rows) {
    Measure measure{row.calls, row.total, {}, row.is_estimate()};
    if (const auto found = noise.find(row.name); found != noise.end()) {
      const double scale =
          static_cast<double>(row.calls) / static_cast<double>(std::max<uint64_t>(row.timed, 1));
      const double error = static_cast<double>(row.error) / kErrorsIn95Percent;
      measure.noise = {found->second.variance * scale + error * error, found->second.spread * scale};
    }
    add(measures.rows[namer.lasting_name(row)], measure);
    add(measures.whole, measure);
  }
  return measures;
}

Measures measure_steps(const Steps& steps) {
  Measures measures{.whole_name = "median step"};
  const uint64_t steady = steps.count - steps.warm_up;
  if (steady == 0) return measures;
  const auto count = static_cast<double>(steady), spread = static_cast<double>(steps.spread),
             wall = static_cast<double>(steps.steady_wall);
  const bool is_enough = steady >= Noise::kFewest;
  // A median's standard error is about the interquartile range over the root of the count.
  measures.whole = {steps.count, steps.median,
                    is_enough ? Noise{spread * spread / count, spread} : Noise::assumed(steps.median)};
  measures.rows["steps after warm-up"] = {
      steady, steps.steady_wall,
      is_enough ? Noise{std::max(steps.steady_squares - wall * wall / count, 0.0), spread * count}
                : Noise::assumed(steps.steady_wall)};
  if (steps.warm_up != 0) {
    Time warm_up = 0;
    for (size_t i = 0; i < steps.warm_up; ++i) warm_up += steps.rows[i].wall;
    measures.rows["warm-up"] = {steps.warm_up, warm_up, Noise::assumed(warm_up)};
  }
  return measures;
}

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kWords{"same", "slower", "faster", "added", "removed"};
  return kWords[static_cast<size_t>(verdict)];
}

std::optional<double> Change::percent() const {
  if (before.total == 0) return std::nullopt;
  return 100 * static_cast<double>(change()) / static_cast<double>(before.total);
}

std::vector<const Change*> Comparison::regressions(double percent) const {
  Time all = 0;
  for (const Change& row : rows) all = saturating_add(all, row.before.total);
  const auto is_over = [&](const Change& each) {
    return each.verdict == Verdict::slower && each.percent().value_or(HUGE_VAL) > percent;
  };
  std::vector<const Change*> found;
  for (const Change& row : rows) {
    if (is_over(row) && row.change() >= all / 100) found.push_back(&row);
  }
  if (is_over(whole)) found.push_back(&whole);
  return found;
}

Comparison compare(const Measures& before, const Measures& after) {
  Comparison comparison{.whole = judge(before.whole_name, before.whole, after.whole)};
  std::map<std::string_view, std::pair<Measure, Measure>> both;
  for (const auto& [name, measure] : before.rows) both[name].first = measure;
  for (const auto& [name, measure] : after.rows) both[name].second = measure;
  for (const auto& [name, pair] : both)
    comparison.rows.push_back(judge(std::string(name), pair.first, pair.second));
  std::ranges::stable_sort(comparison.rows, std::greater(), [](const Change& row) {
    return std::pair(row.verdict != Verdict::same, std::abs(row.change()));
  });
  return comparison;
}

}  // namespace clprof::analysis
