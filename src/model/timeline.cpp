#include "model/timeline.hpp"

namespace clprof::model {
namespace {

// The tallies serve only analyses that play one of these.
constexpr Streams kTallied = kLaunches | kOtherCalls;

}  // namespace

void Timeline::command(const Command& command) {
  const bool is_timed = command.status == Status::ok;
  is_timed ? keep(kCommands, commands_, command) : keep(kUntimedCommands, untimed_commands_, command);
  if ((kept_ & kTallied) == 0) return;
  const Time start = is_timed ? command.start : command.call_start;
  if (start == kNoTime) return;
  const Time end = is_timed ? command.end() : start;
  Tally& tally = tallies_.get(*command.site);
  ++tally.commands;
  // A marker does no work, so one with no times hides none.
  if (is_timed || command.site->kind != Kind::marker) {
    tally.first_start = std::min(tally.first_start, start);
    tally.last_end = std::max(tally.last_end, end);
  }
  if ((kept_ & kLaunches) == 0) return;
  launches_.add({.site = command.site,
                 .called = command.call_start != kNoTime ? command.call_start
                           : command.is_from_before      ? std::min(start, command.site->process->start)
                                                         : start,
                 .end = end,
                 .duration = is_timed ? command.duration : -1,
                 .bytes = command.shape.bytes,
                 .id = command.id,
                 .call = command.launch,
                 .thread = command.thread,
                 .call_time = command.call_start == kNoTime ? -1
                              : command.call_end == kNoTime ? 0
                                                            : command.call_end - command.call_start,
                 .ranges = command.ranges});
}

void Timeline::host_call(const HostCall& call) {
  if ((kept_ & kCalls) == 0) return;
  const Site& site = *call.site;
  if (log::is_command(site.kind) && !site.holds_host()) return keep(kLaunchCalls, launch_calls_, call);
  tallies_.get(site).returned_calls += call.end != kNoTime;
  keep(kOtherCalls, other_calls_, call);
}

void Timeline::collective(const Collective& collective) {
  if (collective.number != 0 && collective.end != kNoTime && collective.site->process->rank)
    keep(kMeetings, collectives_, collective);
}

void Timeline::none_starts_before(Time time) {
  if (follower_) commands_.drain_below(Position{ended_groups_, time, INT64_MIN}, follower_);
}

void Timeline::group_has_ended(size_t group) {
  if (!order_.is_by_group) return;
  ended_groups_ = group + 1;
  none_starts_before(INT64_MIN);
}

void Timeline::each_meeting(const std::function<void(std::span<Collective>)>& visit) {
  std::vector<Collective> parts;
  for (auto cursor = collectives_.read(); cursor.item();) {
    parts.push_back(*cursor.item());
    cursor.advance();
    if (cursor.item() && Identity()(*cursor.item()) == Identity()(parts.front())) continue;
    visit(parts);
    parts.clear();
  }
}

}  // namespace clprof::model
