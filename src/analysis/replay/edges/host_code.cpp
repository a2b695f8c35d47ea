#include "analysis/replay/edges/host_code.hpp"

#include "symbols/attribution.hpp"

namespace clprof::analysis {
namespace {

using model::ThreadState;

Seen seen_in(const model::HostSample& sample, Time from, Time until) {
  const Time weight = sample.weight_in(from, until);
  // The thread sleeps while another runs its backward pass, and that is its work.
  const bool works =
      weight > 0 && sample.state == ThreadState::blocked && symbols::is_in_backward_pass(*sample.stack);
  return {sample.stack, sample.ranges, works ? ThreadState::running : sample.state, weight,
          sample.looks_in(weight)};
}

}  // namespace

void HostCode::take(Strand& strand, const model::HostSample& sample) {
  constexpr size_t kMostSamples = 1024;
  if (strand.samples.size() == kMostSamples) {
    for (const model::HostSample& each : strand.samples)
      strand.earlier_samples.add(seen_in(each, strand.now, sample.start));
    strand.samples.clear();
  }
  strand.samples.push_back(sample);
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
    asleep += each.state == ThreadState::blocked || each.state == ThreadState::waiting_for_gil ? weight : 0;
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

// A thread that sleeps on a signal for about as long as its command still runs is woken by that command's
// callback.
void HostCode::await_signal(Strand& strand, Time until, double share) {
  constexpr double kTolerance = 0.25;
  const Queues::End last = queues_.ended_by(until);
  const double running =
      static_cast<double>(last.time - strand.now) / static_cast<double>(until - strand.now);
  if (share < kTolerance || !last || running <= 0 || std::abs(running - share) > kTolerance) return;
  queues_.await(last, {.to = strand.slot},
                {.site = last.site, .role = Role::wake, .stage = track_.stage_at(last.time)});
  skip(strand, last.time);
}

void HostCode::advance(Strand& strand, Time until, const model::Site* next) {
  Sleeps::Shares asleep;
  if (until - strand.now >= kLongStretch && !strand.samples.empty()) {
    asleep = sleeps_.add(strand.after, next, strand.samples, strand.now, until);
    await_signal(strand, until, asleep.on_signal);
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
    add_piece(strand, end, key, asleep.on_queue);
    add_marks(strand);
  }
  if (strand.samples.size() > 1) strand.samples.erase(strand.samples.begin(), strand.samples.end() - 1);
  if (!strand.ranges.empty())
    std::erase_if(strand.ranges, [&](const Strand::Range& range) { return range.end <= strand.now; });
}

// A producer or a consumer keeps its own pace. So the thread goes on no sooner after the last such wait than
// it did, however early it begins to wait.
Label& HostCode::add_fed(Strand& strand, Time from, double share, const LabelKey& key) {
  const Time length = track_.length(from, strand.now), previous = std::exchange(strand.fed_at, strand.now);
  const bool is_first = !strand.fed;
  const Slot fed = is_first ? strand.fed.emplace(track_.new_slot()) : *strand.fed;
  const Time own = is_first ? length : static_cast<Time>(static_cast<double>(length) * (1 - share));
  Label& label = track_.add({.length = own, .to = strand.slot}, key);
  if (!is_first) {
    const Time pace = track_.length(previous, strand.now);
    track_.add({.length = pace, .op = Edge::join, .from = fed, .to = strand.slot}, key);
    // The label's totals are of the time that the thread spent.
    label.time += length - own - pace;
    --label.count;
  }
  track_.add({.op = Edge::copy, .from = strand.slot, .to = fed});
  return label;
}

void HostCode::add_piece(Strand& strand, Time until, const LabelKey& key, double share_on_queue) {
  const Time from = std::exchange(strand.now, until), length = track_.length(from, until);
  // A DataLoader takes some time to hand over a batch that is ready. A larger part of the step is a wait.
  const bool is_loader = key.site && key.site->kind == model::Kind::range;
  const bool awaits_workers =
      is_loader && has_workers(*key.site) && length > (until - std::exchange(strand.loaded_at, until)) / 10;
  Label& label = awaits_workers || (!is_loader && share_on_queue > 0.5)
                     ? add_fed(strand, from, awaits_workers ? 1 : share_on_queue, key)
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
