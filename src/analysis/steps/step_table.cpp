#include "analysis/steps/step_table.hpp"

#include <fmt/core.h>

#include "analysis/steps/loops.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kMostDurations = 1 << 20;
constexpr uint64_t kMostWarmUp = 10;
constexpr size_t kSlowestKept = 10;
// Kernels before the first step are set-up if they are at most one in so many.
constexpr uint64_t kSetUpShare = 20;

void append(StepRow& row, const StepRow& next) {
  row.last = next.last;
  row.wall += next.wall;
  row.longest = std::max(row.longest, next.longest);
  row.launches += next.launches;
  row.work.add(next.work);
  row.median = row.p99 = -1;
  row.mark = std::max(row.mark, next.mark);
}

void keep_if_slowest(std::vector<StepRow>& slowest, const StepRow& step) {
  slowest.insert(std::ranges::upper_bound(slowest, step.wall, std::greater(), &StepRow::wall), step);
  if (slowest.size() > kSlowestKept) slowest.pop_back();
}

}  // namespace

std::string_view to_string(StepMark mark) {
  return mark == StepMark::warm_up ? "warm-up" : mark == StepMark::outlier ? "outlier" : "";
}

std::string StepRow::title() const {
  if (first == 0) return "(no step)";
  return steps() == 1 ? fmt::format("step {}", first) : fmt::format("steps {}-{}", first, last);
}

void StepWork::add(const StepWork& other) {
  calls += other.calls;
  bytes += other.bytes;
  total = saturating_add(total, other.total);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

void StepTable::Tally::take(Tally& other) {
  launches += other.launches;
  first_call = std::min(first_call, other.first_call);
  first_start = std::min(first_start, other.first_start);
  end = std::max(end, other.end);
  work.add(other.work);
  if (work.calls <= kMostDurations) durations.add(other.durations);
  other.clear();
}

void StepTable::Tally::clear() {
  durations.clear();
  *this = {.durations = std::move(durations)};
}

void StepTable::begin(Time earliest) {
  if (!has_begun()) kernels_before_ = kernels_;
  close();
  earliest_ = earliest;
  is_open_ = true;
  is_suspended_ = false;
}

void StepTable::begin_at(const Launch& launch) {
  resume();
  if (has_begun()) return begin(0);
  const auto own = std::ranges::find_if(builds_, [&](const Launch& build) {
    return build.called < launch.called && share_a_loop(*build.site, *launch.site);
  });
  begin(own != builds_.end() ? own->called : launch.called);
}

void StepTable::add_build(const Launch& build) {
  constexpr size_t kMostBuilds = 4096;
  if (!has_begun() && builds_.size() < kMostBuilds) builds_.push_back(build);
}

void StepTable::add(const Launch& launch) {
  kernels_ += launch.site->kind == model::Kind::kernel;
  Tally& tally = is_suspended_ ? aside_ : step_;
  ++tally.launches;
  tally.first_call = std::min(tally.first_call, launch.called);
  tally.first_start = std::min(tally.first_start, launch.start());
  tally.end = std::max(tally.end, launch.end);
  if (launch.duration < 0) return;
  tally.work.add({1, launch.bytes, launch.duration, launch.duration, launch.duration});
  if (tally.work.calls <= kMostDurations) tally.durations.add(launch.duration);
}

void StepTable::resume() {
  if (is_open_) step_.take(aside_);
}

void StepTable::abandon() {
  set_aside(step_);
  is_open_ = false;
}

void StepTable::set_aside(Tally& tally) {
  steps_.outside.add(tally.work);
  steps_.launches_outside += tally.launches;
  tally.clear();
}

void StepTable::close() {
  if (std::exchange(is_open_, false)) add_row();
  last_end_aside_ = std::max(last_end_aside_, aside_.end);
  set_aside(aside_);
}

void StepTable::add_row() {
  const uint64_t number = rows_.size() + 1;
  // A step is not charged for the time that it queues behind commands of no step.
  const Time start =
      std::max({earliest_, last_end_, std::min({last_end_aside_, step_.first_start, step_.end})});
  last_end_ = std::max(step_.end, start);
  StepRow row{number, number, start, last_end_ - start, last_end_ - start, step_.launches, step_.work};
  row.called = std::min(step_.first_call, last_end_);
  if (step_.work.calls != 0 && step_.durations.count() == step_.work.calls) {
    row.median = step_.durations.median();
    row.p99 = step_.durations.percentile(99);
  }
  rows_.add(row);
  walls_.add(row.wall);
  if (walls_.kept_values() > kMostDurations) walls_.keep_only_counts();
  step_.clear();
}

Steps StepTable::finish(size_t most_rows) {
  close();
  Steps steps = std::move(steps_);
  steps.count = rows_.size();
  if (steps.count == 0) return steps;
  steps.median = walls_.median();
  // With few steps, the upper quartile may be the very step that is to be judged.
  const Time upper = steps.count >= 8 ? walls_.percentile(75) : steps.median;
  const Time spread = std::max<Time>(upper - walls_.percentile(25), 0);
  const Time fence = std::max(upper + 3 * spread, steps.median + steps.median / 2);

  const uint64_t steps_per_row = (steps.count + most_rows - 1) / most_rows;
  Time steady_from = 0;
  rows_.drain([&](StepRow step) {
    if (step.first == 1) steady_from = step.start;
    const bool follows_warm_up = step.first == steps.warm_up + 1;
    const bool is_unusual = step.wall > std::max(fence, 2 * steps.median) ||
                            (step.first == 1 && usual_launches_ != 0 && step.launches != usual_launches_);
    if (follows_warm_up && is_unusual && step.first <= std::min(kMostWarmUp, steps.count / 2)) {
      step.mark = StepMark::warm_up;
      ++steps.warm_up;
      steady_from = step.start + step.wall;
    } else {
      steps.steady_wall += step.wall;
      steps.steady_walls.add(static_cast<double>(step.wall));
    }
    if (step.mark == StepMark::none && step.wall > fence) {
      step.mark = StepMark::outlier;
      ++steps.outliers;
      keep_if_slowest(steps.slowest, step);
    }
    if (follows_warm_up || steps.rows.back().steps() == steps_per_row) {
      steps.rows.push_back(step);
    } else {
      append(steps.rows.back(), step);
    }
  });
  if (kernels_before_ * kSetUpShare <= kernels_) steps.steady_from = steady_from;
  return steps;
}

}  // namespace clprof::analysis
