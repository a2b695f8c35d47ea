#include "analysis/steps/step_table.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kMostDurations = 1 << 20;
constexpr uint64_t kMostWarmUp = 10;
constexpr uint64_t kMostFirstSteady = 10'000;
constexpr size_t kSlowestKept = 10;
// Steps of one kind set their own standard once there are so many.
constexpr uint64_t kFewestOfKind = 3;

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
  if (other.launches != 0) last_launch = other.last_launch;
  work.add(other.work);
  if (work.calls <= kMostDurations) durations.add(other.durations);
  other.clear();
}

void StepTable::Tally::clear() {
  durations.clear();
  *this = {.durations = std::move(durations)};
}

void StepTable::begin(Time earliest) {
  close();
  earliest_ = earliest;
  is_open_ = true;
  is_suspended_ = false;
}

void StepTable::begin_at(const Launch& launch) {
  if (has_begun()) return begin(0);
  const auto own = std::ranges::find_if(builds_, [&](const Launch& build) {
    return build.called < launch.called && launch.site->unskipped_frame &&
           build.site->statement() == launch.site->statement();
  });
  begin(own != builds_.end() ? own->called : launch.called);
}

void StepTable::add_build(const Launch& build) {
  constexpr size_t kMostBuilds = 4096;
  if (!has_begun() && builds_.size() < kMostBuilds) builds_.push_back(build);
}

void StepTable::add(const Launch& launch) {
  Tally& tally = is_suspended_ ? aside_ : step_;
  ++tally.launches;
  tally.last_launch = launch;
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
  row.kind = kind_;
  ++kinds_[kind_].count;
  kinds_[kind_].wall += row.wall;
  last_launches_ = step_.launches;
  if (step_.launches != 0) steps_.last_launch = step_.last_launch;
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
  const std::array all_of_kind = kinds_;
  const StepKind* const usual = &*std::ranges::max_element(all_of_kind, {}, &StepKind::count);
  rows_.drain([&](StepRow step) {
    const bool follows_warm_up = step.first == steps.warm_up + 1;
    // A step that writes output is no slower than it should be if the others that do are as slow.
    const StepKind& kind = all_of_kind[step.kind];
    const bool is_slow = step.wall > fence && (&kind == usual || kind.count < kFewestOfKind ||
                                               step.wall > kind.mean() + kind.mean() / 2);
    const bool is_unusual = (is_slow && step.wall > 2 * steps.median) ||
                            (step.first == 1 && kind.count == 1 && 2 * usual->count > steps.count);
    if (follows_warm_up && is_unusual && step.first <= std::min(kMostWarmUp, steps.count / 2)) {
      step.mark = StepMark::warm_up;
      ++steps.warm_up;
      --kinds_[step.kind].count;
      kinds_[step.kind].wall -= step.wall;
    } else {
      if (follows_warm_up) steps.steady = {step.start, step.start + step.wall};
      if (steps.first_steady.size() < kMostFirstSteady)
        steps.first_steady.emplace_back(step.start, step.start + step.wall);
      steps.steady_wall += step.wall;
      steps.steady_walls.add(static_cast<double>(step.wall));
    }
    if (step.mark == StepMark::none && is_slow) {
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
  for (uint32_t number = 0; number < kinds_.size(); ++number) {
    if (kinds_[number].count != 0) steps.kinds.emplace_back(kinds_[number]).number = number;
  }
  std::ranges::stable_sort(steps.kinds, std::greater(), &StepKind::count);
  return steps;
}

}  // namespace clprof::analysis
