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

void HostCode::advance(Strand& strand, Time until, const model::Site* next) {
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
    add_piece(strand, end, key);
    add_marks(strand);
  }
  if (strand.samples.size() > 1) strand.samples.erase(strand.samples.begin(), strand.samples.end() - 1);
  if (!strand.ranges.empty())
    std::erase_if(strand.ranges, [&](const Strand::Range& range) { return range.end <= strand.now; });
}

void HostCode::add_piece(Strand& strand, Time until, const LabelKey& key) {
  const Time from = std::exchange(strand.now, until), length = track_.length(from, until);
  Label& label = track_.add({.length = length, .to = strand.slot}, key);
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
