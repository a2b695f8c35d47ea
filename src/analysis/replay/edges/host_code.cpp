#include "analysis/replay/edges/host_code.hpp"

namespace clprof::analysis {

void HostCode::take(Strand& strand, const model::HostSample& sample) {
  constexpr size_t kMostSamples = 1024;
  if (strand.samples.size() == kMostSamples) {
    for (const model::HostSample& each : strand.samples)
      strand.earlier_samples.add(seen_in(each, strand.now, sample.start));
    strand.samples.clear();
  }
  strand.samples.push_back(sample);
  strand.sleeps.take_own(sample);
}

void HostCode::follow_range(Strand& strand, const model::HostCall& range) {
  constexpr size_t kMostRanges = 64;
  if (strand.ranges.size() >= kMostRanges) advance(strand, range.start, nullptr);
  if (strand.ranges.size() >= kMostRanges) return;
  Strand::Range around;
  for (const Strand::Range& each : strand.ranges) around = each.end > range.start ? each : around;
  const std::string* const outer = around.path;
  const std::string*& path = paths_[{outer, range.site->name}];
  if (!path) {
    path = !outer ? range.site->name
                  : &track_.graph().range_paths.emplace_back(*outer + std::string(model::kNesting) +
                                                             *range.site->name);
  }
  strand.ranges.push_back(
      {range.start, range.end, path,
       range.site->name->starts_with(model::kDataLoaderPrefix) ? range.site : around.loader});
}

std::optional<bool> HostCode::was_asleep(const Strand& strand, Time until) {
  Time asleep = 0, all = 0;
  for (const model::HostSample& each : strand.samples) {
    if (each.stack->process->is_traced) return std::nullopt;
    const Time weight = each.weight_in(strand.now, until);
    all += weight;
    using enum model::ThreadState;
    asleep += each.state == blocked || each.state == waiting_for_gil ? weight : 0;
  }
  return all != 0 ? std::optional(asleep > all / 2) : std::nullopt;
}

void HostCode::skip(Strand& strand, Time until) {
  strand.now = std::max(strand.now, until);
  strand.earlier_samples = {};
}

// A step is over when its thread and its commands are.
void HostCode::add_marks(const Strand& strand) {
  for (; next_mark() <= strand.now; ++next_) {
    const Mark& mark = marks_[next_];
    const Slot commands = queues_.join_all();
    track_.add({.label = mark.number, .op = Edge::mark, .from = commands});
    track_.add({.length = -track_.length(mark.time, strand.now),
                .label = mark.number,
                .op = Edge::mark,
                .from = strand.slot});
    track_.step = mark.next_step;
  }
}

// A thread that sleeps on a lock for about as long as its command still runs is woken by that command's
// callback. If a helper could have woken it instead, the two times must agree closely.
bool HostCode::await_callback(Strand& strand, Time until, const Sleeps::Wait& wait) {
  const double tolerance = wait.waker == Waker::unknown ? 0.25 : 0.05;
  const Queues::End last = queues_.ended_by(until);
  const double running =
      static_cast<double>(last.time - strand.now) / static_cast<double>(until - strand.now);
  if (wait.share_on_lock == 0 || !last || running <= 0 || std::abs(running - wait.share_on_lock) > tolerance)
    return false;
  queues_.await(last, {.to = strand.slot},
                {.site = last.site, .role = Role::wake, .stage = track_.stage_at(last.time)});
  skip(strand, last.time);
  return true;
}

void HostCode::watch_helpers(Strand& strand) {
  if (strand.now - strand.watched_until < kLongStretch) return;
  const Time from = std::exchange(strand.watched_until, strand.now);
  Job& job = strand.sleeps.of_helper;
  if (job.slot ? strand.sleeps.is_helper_idle(strand.after, from, strand.now)
               : strand.sleeps.has_working_helper())
    start_job(strand, job, job.slot.has_value());
  strand.sleeps.forget_before(strand.now);
}

void HostCode::advance(Strand& strand, Time until, const model::Site* next) {
  watch_helpers(strand);
  Sleeps::Wait wait;
  if (until - strand.now >= kLongStretch && !strand.samples.empty()) {
    wait = strand.sleeps.add(strand.after, next, strand.samples, strand.now, until);
    if (await_callback(strand, until, wait)) wait = {};
  }
  add_marks(strand);
  // Some of PyTorch's operators take this long to choose and launch their kernels.
  constexpr Time kLongestDispatch = 1'000'000;
  const Time length = track_.length(strand.now, until);
  const auto is_operator = [](const model::Site* site) {
    return site && site->operators && !site->waits_for_device();
  };
  const uint8_t size =
      length < kLongestDispatch && is_operator(next) && is_operator(strand.after) ? 0 : size_class(length);
  while (strand.now < until) {
    Time end = std::min({until, next_mark(), track_.next_stage_after(strand.now)});
    LabelKey key{.site = next, .after = strand.after, .stage = track_.stage_at(strand.now), .size = size};
    for (const Strand::Range& range : strand.ranges) {
      if (range.end <= strand.now) continue;
      end = std::min(end, range.start > strand.now ? range.start : range.end);
      if (range.start > strand.now) continue;
      key.ranges = range.path;
      if (range.loader) key = {.site = range.loader, .ranges = range.path, .stage = key.stage, .size = 1};
    }
    wait.is_over = end == until;
    add_piece(strand, end, key, wait);
    add_marks(strand);
  }
  if (wait.share != 0) strand.watched_until = strand.now;
  watch_helpers(strand);
  if (strand.samples.size() > 1) strand.samples.erase(strand.samples.begin(), strand.samples.end() - 1);
  if (!strand.ranges.empty())
    std::erase_if(strand.ranges, [&](const Strand::Range& range) { return range.end <= strand.now; });
}

void HostCode::start_job(const Strand& strand, Job& job, bool is_on_request) {
  const Slot slot = job.slot ? *job.slot : track_.new_slot();
  track_.add({.op = Edge::copy, .from = strand.slot, .to = slot});
  job = {slot, strand.now, is_on_request};
}

// The job that the thread waits for takes as long as it did, however early the wait begins. A producer that
// is never idle starts its next job at once, and so keeps its own pace. Whether the wait does depend on that
// job is known only after the last pass, so it gets both edges, and `settle_sleeps` picks one.
Label& HostCode::add_wait(Strand& strand, Time from, const LabelKey& key, const Sleeps::Wait& wait) {
  const Time length = track_.length(from, strand.now);
  Job& job = *wait.job;
  Label& label = track_.add({.length = length, .to = strand.slot}, key);
  if (job.slot) {
    const Time work = track_.length(job.start, strand.now);
    track_.add({.length = work, .op = Edge::join, .from = *job.slot, .to = strand.slot}, key);
    // The label's totals are of the time that the thread spent.
    label.time -= work;
    --label.count;
  }
  if (!label.sleep) label.sleep = std::make_unique<Label::Sleep>();
  Label::Sleep& sleep = *label.sleep;
  const auto asleep = static_cast<Time>(static_cast<double>(length) * wait.share);
  sleep.time += asleep;
  sleep.on_request += job.is_on_request ? asleep : 0;
  sleep.waker = wait.waker;
  sleep.pace = wait.pace;
  if (wait.waker == Waker::helper) strand.sleeps.add_helpers_work(sleep.helpers, from, strand.now);
  if (wait.is_over) start_job(strand, job, false);
  return label;
}

void HostCode::add_piece(Strand& strand, Time until, const LabelKey& key, Sleeps::Wait wait) {
  const Time from = std::exchange(strand.now, until), length = track_.length(from, until);
  if (key.site && key.site->kind == model::Kind::range) {
    // A DataLoader takes some time to hand over a batch that is ready. A larger part of the step is a wait.
    const bool awaits_workers =
        has_workers(*key.site) && length > (until - std::exchange(strand.loaded_at, until)) / 10;
    wait = {.share = awaits_workers ? 1.0 : 0.0, .waker = Waker::loader, .job = &strand.sleeps.of_loader};
  }
  Label& label = wait.share != 0 ? add_wait(strand, from, key, wait)
                                 : track_.add({.length = length, .to = strand.slot}, key);
  label.in_launch += std::clamp<Time>(strand.in_launch_until - from, 0, length);
  const auto totals = [&]() -> RunningTotals& {
    if (!label.seen) label.seen = std::make_unique<RunningTotals>();
    return *label.seen;
  };
  if (strand.earlier_samples.weight() != 0) totals().add(std::exchange(strand.earlier_samples, {}));
  for (const model::HostSample& sample : strand.samples) {
    if (sample.still_until < from || sample.start >= until) continue;
    if (const Seen seen = seen_in(sample, from, until); seen.weight > 0) totals().add(seen);
  }
}

}  // namespace clprof::analysis
