// The stack behind a call, as one id. A stack that the thread has had before costs a digest and a look-up.
#pragma once

#include <vector>

#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/frame.hpp"
#include "core/thread/thread_log.hpp"
#include "unwind/trails.hpp"

namespace clprof::shim::stacks {

extern const Backend kBackend;

struct Call {
  // Interned. With no caller's address, it tells apart the libraries that one Python line may call.
  const char* name = nullptr;
  bool is_command = true;
};

uint32_t look_up(ThreadLog& log, Trailhead head, Call call);

// `caller` is the entry point's return address, or null if that says nothing. Zero is no stack.
[[gnu::always_inline]] inline uint32_t capture(ThreadLog& log, const void* caller, Call call = {}) {
  const Trailhead head{__builtin_frame_address(0), caller};
  const Trail* const expected = Trails::take_expected(head);
  return expected ? expected->stack : look_up(log, head, call);
}

// The stack that the backward pass of the operator that is now running will have. Zero if there is no log
// yet.
uint32_t capture_for_backward();

// Starts following PyTorch, if it is loaded, so that even the first operator is seen from its beginning.
void before_first_launch();

// This thread's, innermost first, whatever CLPROF_STACKS says.
std::vector<Frame> python_stack();

}  // namespace clprof::shim::stacks
