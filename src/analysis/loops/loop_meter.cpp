#include "analysis/loops/loop_meter.hpp"

#include <algorithm>

#include "symbols/owners.hpp"

namespace clprof::analysis {

namespace {

bool is_frameworks(const Context& context) {
  return context.frame && context.frame->kind == model::FrameKind::python &&
         symbols::Owners(*context.process).of(*context.frame) == symbols::Owner::framework;
}

}  // namespace

const Context& context_of(const Loop& loop) {
  if (!loop.header && loop.layer) return *loop.layer;
  if (loop.header || !loop.seen_at->frame) return loop.header ? *loop.header : *loop.seen_at;
  const Context* const own = loop.seen_at->nearest([&](const Context& each) {
    return each.frame && each.line != 0 && each.kind != Context::Kind::condition &&
           each.kind != Context::Kind::loop && !is_frameworks(each);
  });
  return own ? *own : *loop.seen_at;
}

LoopMeter::LoopMeter(const std::vector<Loop>& outermost, const Profile& profile,
                     const std::vector<const Loop*>& of_steps) {
  add(outermost, 1, 0, profile, of_steps);
}

void LoopMeter::add(const std::vector<Loop>& loops, uint64_t visits, uint32_t depth, const Profile& profile,
                    const std::vector<const Loop*>& of_steps) {
  constexpr double kLeastShare = 0.05;
  constexpr size_t kMostShown = 16;
  for (const Loop& loop : loops) {
    const bool is_step = std::ranges::count(of_steps, &loop) != 0;
    const bool holds_steps =
        std::ranges::any_of(of_steps, [&](const Loop* each) { return loop.holds(each->marker()); });
    // A few calls in a row from one line are no loop, unless the source has one.
    const bool is_sure = loop.header ? loop.passes() > visits : loop.passes() > 3 * visits;
    const bool is_large = loop.work.share_of(profile[profile.root()].work) >= kLeastShare;
    const bool is_shown = is_step || (is_sure && meters_.size() < kMostShown && (is_large || holds_steps) &&
                                      (loop.is_layers || !is_frameworks(context_of(loop))));
    if (is_shown)
      meters_.push_back({{loop, profile}, {depth, &context_of(loop), 0, 0, is_step, loop.is_layers}});
    add(loop.inner, loop.passes(), depth + is_shown, profile, of_steps);
  }
}

// As with steps, a loop lasts until its last command has ended.
void LoopMeter::take(const LoopReader::Event& event) {
  const model::Launch& launch = event.launch;
  const model::Time until =
      std::max(clock_, launch.site->kind == model::Kind::range ? launch.called : launch.end);
  for (Meter& meter : meters_) {
    const bool was_inside = meter.is_inside;
    if (event.context) meter.is_inside = meter.follower.take(*event.context) != Follower::Place::outside;
    if (meter.is_inside)
      meter.row.time += until - (was_inside ? clock_ : std::clamp(launch.called, clock_, until));
  }
  clock_ = until;
}

std::vector<LoopRow> LoopMeter::rows() const {
  std::vector<LoopRow> rows;
  rows.reserve(meters_.size());
  model::Time longest = 0;
  for (const Meter& meter : meters_) longest = std::max(longest, meter.row.time);
  std::vector<uint32_t> depths{0};  // at which each depth is shown
  std::vector times{longest};       // of the loop around each depth
  for (const Meter& meter : meters_) {
    LoopRow row = meter.row;
    depths.resize(row.depth + 1);
    times.resize(row.depth + 1);
    row.depth = depths.back();
    row.passes = meter.follower.passes();
    // With no stacks there is nothing to say of a loop but its passes, and the steps have those.
    const bool is_shown =
        row.context->frame && (row.is_step || row.time >= times.back() / (row.has_header() ? 50 : 10));
    times.push_back(row.time);
    depths.push_back(row.depth + is_shown);
    if (is_shown) rows.push_back(row);
  }
  return rows;
}

}  // namespace clprof::analysis
