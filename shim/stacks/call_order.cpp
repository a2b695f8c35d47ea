#include "stacks/call_order.hpp"

#include "unwind/unwinder.hpp"

namespace clprof::shim::stacks {
namespace {

// Where each frame begins on the stack.
std::vector<uintptr_t> stack_pointers(std::span<const void* const> native) {
  struct Search {
    std::span<const void* const> native;
    std::vector<uintptr_t> found;
  } search{native};
  search.found.reserve(native.size());
  const auto note = [](_Unwind_Context* frame, void* state) {
    auto& [wanted, found] = *static_cast<Search*>(state);
    if (found.size() == wanted.size()) return _URC_END_OF_STACK;
    if (_Unwind_GetIP(frame) == reinterpret_cast<uintptr_t>(wanted[found.size()]))
      found.push_back(_Unwind_GetCFA(frame));
    return _URC_NO_REASON;
  };
  walk_frames(note, &search);
  return std::move(search.found);
}

// Before 3.11, each Python frame has a native one of its own, in one function.
std::vector<size_t> by_counting(const Python& python, size_t frames, std::span<const void* const> native) {
  std::vector<size_t> inside;
  for (size_t i = 0; i < native.size() && inside.size() < frames; ++i) {
    if (python.is_in_evaluator(native[i])) inside.push_back(i);
  }
  inside.resize(frames, inside.empty() ? 0 : inside.back());
  return inside;
}

}  // namespace

std::vector<size_t> native_frames_inside(const Python& python, std::span<const Frame> frames,
                                         std::span<const void* const> native) {
  if (native.empty() || python.layout().minor < 11) return by_counting(python, frames.size(), native);
  const std::vector<uintptr_t> pointers = stack_pointers(native);
  std::vector<size_t> inside;
  size_t evaluator = 0;
  for (const Frame& frame : frames) {
    while (evaluator + 1 < pointers.size() && pointers[evaluator + 1] <= frame.entry) ++evaluator;
    inside.push_back(evaluator);
  }
  return inside;
}

}  // namespace clprof::shim::stacks
