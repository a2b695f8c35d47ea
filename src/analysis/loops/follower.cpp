#include "analysis/loops/follower.hpp"

#include <algorithm>
#include <utility>

namespace clprof::analysis {

// A library that runs the steps itself may be asked for them from several lines. This finds the loop's own
// event for one that such another call has made.
const Context* Follower::twin_of(const Context& event) const {
  const Context &ours = *loop_.seen_at, &theirs = *event.parent;
  if (loop_.header || !loop_.is_of_names() || !ours.frame || !theirs.frame ||
      ours.frame->function != theirs.frame->function || ours.line != theirs.line)
    return nullptr;
  const auto namesake = [](const Context& line, const Context& other) -> const Context* {
    const auto found = std::ranges::find_if(line.children, [&](const Context* each) {
      return each->site && each->site->name == other.site->name;
    });
    return found != line.children.end() ? *found : nullptr;
  };
  const bool runs_the_loop = std::ranges::all_of(ours.children, [&](const Context* each) {
    return !each->site || !loop_.is_member(*each) || namesake(theirs, *each);
  });
  return runs_the_loop ? namesake(ours, event) : nullptr;
}

Follower::Role Follower::find_role(const Context& own) const {
  const Context* const twin = own.parent != loop_.seen_at ? twin_of(own) : nullptr;
  const Context& event = twin ? *twin : own;
  if (!loop_.holds(event)) return {};
  const Context& marker = loop_.marker();
  const Context& fork = *marker.parent->nearest([&](const Context& each) { return each.holds(event); });
  Role role{fork.child_towards(event)};
  if (&fork == loop_.seen_at && role.branch->ordinal < seen_.size()) {
    role.symbol = role.branch->ordinal;
    role.after_marker = loop_.repeat.parts[role.symbol].after_marker;
    role.is_event = role.branch == &event;
  } else {
    const bool came_first = profile_.has(event) && profile_[event].first < profile_[marker].first;
    role.after_marker = came_first ? 0 : UINT32_MAX;
  }
  if (fork.has_source)
    role.after_marker = role.branch->line < fork.child_towards(marker)->line ? 0 : UINT32_MAX;
  return role;
}

Follower::Place Follower::take(const Context& event) {
  const Role& role = role_of(event);
  const uint32_t previous = std::exchange(previous_, role.symbol);
  if (events_++ < loop_.first_event || !role.branch) return Place::outside;
  const Repeat& repeat = loop_.repeat;
  const bool is_symbol = role.symbol != kNoSymbol;
  if (is_symbol && role.symbol == previous && !role.is_event && begun_ != 0) return Place::in_pass;

  const bool is_marker = loop_.takes_turns
                             ? is_symbol && repeat.parts[role.symbol].is_member
                             : role.symbol == repeat.marker &&
                                   (repeat.before_marker == kNoSymbol || previous == repeat.before_marker);
  passes_ += is_marker;
  uint32_t since_marker = 1;
  if (is_symbol) {
    Seen& seen = seen_[role.symbol];
    if (std::exchange(seen.marker, passes_) != passes_) seen.since_marker = 0;
    since_marker = ++seen.since_marker;
  }
  const bool begins = begun_ == 0 || (has_marker_ && (is_marker || since_marker > role.after_marker));
  if (begins) ++begun_, members_in_pass_ = 0;
  has_marker_ = is_marker || (has_marker_ && !begins);
  if (is_symbol && repeat.parts[role.symbol].is_member)
    members_in_pass_ += std::exchange(seen_[role.symbol].pass, begun_) != begun_;
  return begins && (begun_ - 1) % loop_.group == 0 ? Place::begins_pass : Place::in_pass;
}

}  // namespace clprof::analysis
