#include "analysis/steps/step_parts.hpp"

#include <unordered_map>

#include "analysis/sweeps/activity.hpp"
#include "model/families.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kStepParts = 6;

bool is_in_optimizers_code(const model::Frame* frame) {
  for (; frame; frame = frame->caller) {
    for (const char* file : {"torch/nn/utils/clip_grad.py", "torch/amp/grad_scaler.py"}) {
      if (frame->file->ends_with(file)) return true;
    }
  }
  return false;
}

// None if the site leaves that to the ranges around its launch.
std::optional<StepPart> part_by_site(const model::Site& site) {
  if (site.is_recomputation) return StepPart::recomputation;
  if (site.backward) return StepPart::backward;
  if (site.module) return StepPart::forward;
  if (family_of(site) == model::Family::optimizer || is_in_optimizers_code(site.stack))
    return StepPart::optimizer;
  return std::nullopt;
}

// Gives each instant of the steps to the part whose command runs. Idle time belongs to the data while a batch
// is being fetched, and else to the command that ends it, if that is in the same step.
class StepSplitter {
 public:
  explicit StepSplitter(const Steps& steps) : steps_(steps), device_(*steps.last_launch.site->queue->device) {
    for (const auto& [from, until] : steps.first_steady) in_steps_.add(from, until);
  }

  void operator()(const model::Command& command) {
    if (command.site->process != steps_.process || &command.device() != &device_) return;
    const Activity::Running running{command.site, command.start, command.end(), command.ranges};
    advance(command.start, row_of(running));
    activity_.start(running);
    has_closure_ |= command.site->backward && part_by_ranges(command.ranges) == StepPart::optimizer;
  }
  void operator()(const model::HostCall& call) {
    const model::Site& site = *call.site;
    const model::Process& process = *site.process;
    if (&process == steps_.process && site.kind == model::Kind::range &&
        site.name->starts_with(model::kDataLoaderPrefix) && in_steps(call.start, call.end) != 0 &&
        (call.thread == process.pid || process.calling_threads.contains(call.thread)))
      loading_.add(call.start, call.end);
  }
  bool is_done() const { return activity_.now() >= steps_.first_steady.back().second; }
  StepParts result();

 private:
  StepPartRow& row_of(StepPart part) { return rows_[static_cast<size_t>(part)]; }
  StepPartRow& row_of(const Activity::Running& command);
  std::optional<StepPart> part_by_ranges(const std::string* ranges);
  Time in_steps(Time from, Time until) const { return in_steps_.length_within(from, until); }
  void advance(Time until, StepPartRow& next);
  void add_idle(Time from, Time until, StepPartRow& row);

  const Steps& steps_;
  const model::Device& device_;
  model::IntervalSet in_steps_;
  Activity activity_;
  model::IntervalSet loading_;  // since the last command's start
  std::array<StepPartRow, kStepParts> rows_;
  // An optimizer may run the passes itself, through a closure, and its range then says nothing.
  StepPartRow in_optimizers_range_;
  bool has_closure_ = false;
  model::PerIndex<std::optional<StepPart>> of_site_;
  std::unordered_map<const std::string*, std::optional<StepPart>> of_ranges_;
};

std::optional<StepPart> StepSplitter::part_by_ranges(const std::string* ranges) {
  const auto [entry, is_new] = of_ranges_.try_emplace(ranges);
  if (is_new && ranges) {
    if (ranges->find("Optimizer.") != std::string::npos) entry->second = StepPart::optimizer;
    if (ranges->find(model::kDataLoaderPrefix) != std::string::npos) entry->second = StepPart::data;
  }
  return entry->second;
}

StepPartRow& StepSplitter::row_of(const Activity::Running& command) {
  const model::Site& site = *command.site;
  if (const auto part = of_site_.get(site, [&] { return part_by_site(site); })) return row_of(*part);
  if (const auto part = part_by_ranges(command.ranges))
    return part == StepPart::optimizer ? in_optimizers_range_ : row_of(*part);
  return row_of(site.kind == model::Kind::copy_h2d ? StepPart::data
                : site.operators                   ? StepPart::forward
                                                   : StepPart::other);
}

void StepSplitter::advance(Time until, StepPartRow& next) {
  activity_.advance(until, [&](Time from, Time end, Cause cause, const Activity::Running& running) {
    StepPartRow& row = row_of(running);
    (is_busy(cause) ? row.busy : row.not_overlapped) += in_steps(from, end);
    row.overlapped += in_steps(from, activity_.overlapped_until(cause, end));
  });
  const auto& steps = steps_.first_steady;
  const auto open = std::ranges::upper_bound(steps, until, {}, &std::pair<Time, Time>::second);
  const Time earlier_steps_end = std::max(activity_.now(), open != steps.begin() ? open[-1].second : 0);
  add_idle(activity_.now(), earlier_steps_end, row_of(StepPart::other));
  add_idle(earlier_steps_end, until, next);
  if (loading_.intervals().empty()) return;
  const auto [from, end] = loading_.intervals().back();
  loading_ = model::IntervalSet();
  if (end > until) loading_.add(from, end);
}

void StepSplitter::add_idle(Time from, Time until, StepPartRow& row) {
  row.idle += in_steps(from, until);
  for (const auto& [start, end] : loading_.intervals()) {
    const Time for_data = in_steps(std::max(start, from), std::min(end, until));
    row.idle -= for_data;
    row_of(StepPart::data).idle += for_data;
  }
}

StepParts StepSplitter::result() {
  advance(model::kNoTime, row_of(StepPart::other));
  StepPartRow& owner = row_of(has_closure_ ? StepPart::forward : StepPart::optimizer);
  StepParts parts{&device_};
  constexpr std::array kTimes{&StepPartRow::busy, &StepPartRow::idle, &StepPartRow::not_overlapped,
                              &StepPartRow::overlapped};
  for (const auto time : kTimes) owner.*time += in_optimizers_range_.*time;
  for (size_t part = 0; part < kStepParts; ++part) {
    StepPartRow row = rows_[part];
    row.part = static_cast<StepPart>(part);
    for (const auto time : kTimes) row.*time /= static_cast<Time>(steps_.first_steady.size());
    if (row.wall() != 0) parts.rows.push_back(row);
  }
  const bool says_something = std::ranges::any_of(parts.rows, [](const StepPartRow& row) {
    return row.part == StepPart::backward || row.not_overlapped != 0 || row.overlapped != 0;
  });
  return says_something ? parts : StepParts();
}

}  // namespace

std::string_view to_string(StepPart part) {
  constexpr std::array<std::string_view, kStepParts> kWords{"data",     "forward",   "recomputation",
                                                            "backward", "optimizer", "other"};
  return kWords[static_cast<size_t>(part)];
}

model::Streams streams_of_step_parts(const model::Model& model) {
  const bool has_passes = std::ranges::any_of(model.sites, [](const model::Site& site) {
    return site.backward || (site.operators && site.operators->find("aten::") != std::string::npos);
  });
  return has_passes ? model::kCommands : 0;
}

StepParts split_steps(const model::Model& model, model::Timeline& timeline, const Steps& steps) {
  if (streams_of_step_parts(model) == 0 || steps.first_steady.empty() || !steps.last_launch.site ||
      steps.on_host_clock)
    return {};
  StepSplitter splitter(steps);
  timeline.play<model::kCommands | model::kOtherCalls>("Splitting steps", splitter);
  return splitter.result();
}

}  // namespace clprof::analysis
