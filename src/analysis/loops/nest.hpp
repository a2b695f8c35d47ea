// The nest of a program's loops, from how its stacks advance and return.
#pragma once

#include "analysis/loops/profile.hpp"
#include "analysis/loops/repeats.hpp"

namespace clprof::analysis {

struct Loop {
  // Its passes show as a repeat among this context's children. The loop itself may lie further out, since a
  // stack does not show that a function has returned and been called again.
  const Context* seen_at = nullptr;
  Repeat repeat;
  uint64_t visits = 0;                 // of that context
  size_t first_event = 0;              // of its first pass
  const Context* header = nullptr;     // the source's loop, if that is known
  const Context* uncounted = nullptr;  // the source's loop around that, if its passes do not show
  bool takes_turns = false;            // its members are the branches of an `if`, so each is a pass
  uint64_t group = 1;                  // so many passes of the loop inside it make one of its own
  // It holds these children of `scope`, by their ordinals, or with none listed all that lies below it.
  const Context* scope = nullptr;
  std::vector<bool> held;
  Load work;
  // Most of its launches are not in every pass, as when it works through a list of tasks.
  bool dispatches = false;
  bool is_layers = false;          // it lies within one pass through a model
  const Context* layer = nullptr;  // the class of which each pass calls another instance, if that is known
  std::vector<Loop> inner;

  uint64_t passes() const { return repeat.passes * (takes_turns ? repeat.members : 1) / group; }
  bool holds(const Context& context) const;
  bool is_member(const Context& context) const;
  const Context& marker() const { return *seen_at->children[repeat.marker]; }
  // Only the order of different kernels shows it, so it may run inside a library's call.
  bool is_of_names() const;
};

// The outermost loops, in the order of their starts. Contexts with under `least_share` of the work are not
// searched. Without `is_whole`, the profile's events stop at some arbitrary point.
std::vector<Loop> find_loops(const Profile& profile, bool is_whole, double least_share);

}  // namespace clprof::analysis
