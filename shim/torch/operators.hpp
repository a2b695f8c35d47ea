// Follows the backward nodes that each thread is in, and where they are needed the operators.
#pragma once

#include <span>
#include <vector>

#include "core/thread/frame.hpp"
#include "torch/backward.hpp"

namespace clprof::shim::torch {

// It does nothing if PyTorch is not loaded, or is not a release that we know. Later calls are cheap.
void follow_operators(CaptureStack capture);
inline constinit std::atomic<bool> is_following = false;
inline bool is_followed() { return is_following.load(std::memory_order_acquire); }

struct Level;

// What PyTorch adds to the calling thread's stack. It is valid until the thread's next operator.
class Context {
 public:
  // A command takes the FLOPs of its operator, so that they count once.
  static Context of_call(bool is_command);
  // For a forward operator's stack, which has no operators but its compiled region.
  static Context of_forward();

  // Whether PyTorch has said which operators belong in the stack. If not, they are found by unwinding.
  bool has_operators() const { return has_operators_; }
  bool is_backward() const { return is_backward_; }
  // In the backward pass: the stack to build on, and the first Python frame that it already stands for.
  uint32_t base() const { return base_; }
  const char* python_end() const { return python_end_; }
  uint64_t digest(uint64_t seed) const;

  // Outermost first.
  std::vector<Frame> before_python() const;
  std::vector<Frame> after_python(std::span<const Frame> unwound) const;

 private:
  enum Role { kNode, kRegion, kOutermost, kInnermost, kRoles };

  bool has_shapes() const;

  std::array<const Level*, kRoles> operators_{};  // null where there is none
  uint64_t flops_ = 0;
  bool has_operators_ = false;
  bool is_backward_ = false;
  uint32_t base_ = 0;
  uint32_t calling_thread_ = 0;
  const char* python_end_ = nullptr;
};

}  // namespace clprof::shim::torch
