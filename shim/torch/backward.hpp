// Ties the backward pass, which PyTorch runs on threads of its own, to the code that caused it.
//
// Each forward operator makes nodes for autograd, numbered on its thread. We keep its stack under those
// numbers.
#pragma once

#include "torch/library.hpp"

namespace clprof::shim::torch {

// Gives the stack that the backward pass of the operator that is now running will have, or zero.
using CaptureStack = uint32_t (*)();

// Starts watching for new nodes, and for the calls of backward() and grad(). False if the build hides the
// former.
bool follow_backward(CaptureStack capture);

// An extension makes its nodes where we do not watch. They get the stack of its next launch.
void note_unseen_nodes();
// Zero if the node had no forward operator, or has been forgotten.
uint32_t forward_stack(uint64_t thread_number, uint64_t node_number);

struct BackwardCall {
  uint32_t stack = 0;
  uint32_t thread = 0;  // whose ranges the pass lies in
  bool is_this_threads = false;
};
// The one that this thread is working for; empty if none is known. `forward_thread` is that of the node in
// hand, or zero.
BackwardCall backward_call(uint64_t forward_thread);

}  // namespace clprof::shim::torch
