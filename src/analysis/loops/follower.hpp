#pragma once

#include "analysis/loops/nest.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// Is shown a run's events in order, and tells where each pass of one loop begins.
class Follower {
 public:
  enum class Place : uint8_t { outside, in_pass, begins_pass };

  Follower(const Loop& loop, const Profile& profile)
      : loop_(loop), profile_(profile), seen_(loop.repeat.parts.size()) {}

  Place take(const Context& event);

  const Loop& loop() const { return loop_; }
  // A pass counts once it has come to its marker.
  uint64_t passes() const { return passes_ / loop_.group; }
  bool has_counted_pass() const { return has_marker_ && passes_ % loop_.group == 0; }
  // Whether the latest pass has had over two thirds of the loop's members.
  bool is_pass_whole() const { return loop_.takes_turns || 3 * members_in_pass_ > 2 * loop_.repeat.members; }
  // The statement, or else the kernel, by which an event inside the loop differs from its marker.
  const Context* branch_of(const Context& event) { return role_of(event).branch; }

 private:
  struct Role {
    const Context* branch = nullptr;  // null outside the loop
    uint32_t symbol = kNoSymbol;
    uint32_t after_marker = 0;
    bool is_event = false;
  };
  struct Seen {
    uint64_t pass = 0;
    uint64_t marker = 0;
    uint32_t since_marker = 0;
  };

  const Role& role_of(const Context& event) {
    return roles_.get(event, [&] { return find_role(event); });
  }
  Role find_role(const Context& event) const;
  const Context* twin_of(const Context& event) const;

  const Loop& loop_;
  const Profile& profile_;
  model::PerIndex<Role> roles_;
  std::vector<Seen> seen_;  // by symbol
  size_t events_ = 0;
  uint64_t begun_ = 0;
  uint64_t passes_ = 0;
  uint32_t previous_ = kNoSymbol;
  uint32_t members_in_pass_ = 0;
  bool has_marker_ = false;
};

}  // namespace clprof::analysis
