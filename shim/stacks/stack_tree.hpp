// Writes stacks to the log as a tree, so that each is one id and they share their outer frames.
#pragma once

#include <span>

#include "core/session.hpp"
#include "core/thread/frame.hpp"

namespace clprof::shim::stacks {

// Describes the module at this address in the log, the first time.
Frame native_frame(Session& session, const void* address);
// Outermost first, on top of the stack `parent`. Returns the id of the innermost; zero is no stack.
uint32_t define_stack(Session& session, uint32_t parent, std::span<const Frame> frames);

// The same for a sample. Once samples have used their share of the log, it stops at the last frame that is
// there.
struct SampledStack {
  uint32_t id = 0;
  bool is_whole = true;
};
SampledStack define_sampled_stack(Session& session, std::span<const Frame> frames);

}  // namespace clprof::shim::stacks
