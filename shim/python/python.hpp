#pragma once

#include <cstring>
#include <vector>

#include "core/thread/frame.hpp"
#include "python/objects.hpp"

namespace clprof::shim {

// Reads the calling thread's own frames. They cannot change while it is inside our call, so no GIL is needed,
// and no reference count is touched.
class Python {
 public:
  // Null if the process has no CPython, or one that we cannot read; that gets one notice.
  static const Python* find();
  // Null until then.
  static const Python* existing();

  // The frames from the innermost out, not including `end`.
  struct Span {
    size_t inner;  // how many of the innermost `frames` gives of a very deep stack
    const char* end = nullptr;
  };

  // A digest of the code and position of each frame. It is `seed` itself if there are none. `at_module_call`
  // is given the PyTorch module of each frame that calls one.
  uint64_t digest(uint64_t seed, Span span, auto&& at_module_call) const {
    const bool has_index = layout_.frame_owner == 0;
    const char* const watched = module_call_.load(std::memory_order_relaxed);
    for (const char* frame = innermost(); frame != span.end && frame; frame = previous(frame)) {
      const uint64_t position = has_index ? read<uint32_t>(frame, layout_.frame_position)
                                          : read<uint64_t>(frame, layout_.frame_position);
      const char* const code = object_at(frame, layout_.frame_code);
      seed = mix(seed, reinterpret_cast<uintptr_t>(code) + position * 0x1'0000'0001'0001);
      if (code == watched && code) at_module_call(first_argument(frame));
    }
    return seed;
  }
  // Innermost first. Once `watch_module_calls` has been called, a call of a PyTorch module is one frame of
  // that kind, with no name yet, whose address is the module's.
  std::vector<Frame> frames(Span span, bool with_entries = false) const;
  bool is_in_evaluator(const void* address) const;
  const char* innermost() const {
    const char* const thread = is_running_() ? thread_state_() : nullptr;
    const char* const link = thread ? read<const char*>(thread, layout_.thread_frame) : nullptr;
    const char* const frame =
        link && layout_.cframe_frame >= 0 ? read<const char*>(link, layout_.cframe_frame) : link;
    // From 3.15, a thread that runs no Python still has a frame of the interpreter's own.
    return frame && !previous(frame) && is_internal(frame) ? nullptr : frame;
  }

  // The values of the local and global variables of this thread's frames, innermost first.
  std::vector<Object> variables(const PythonObjects& objects) const;
  bool holds_gil() const { return running_state_ && running_state_() && running_state_() == thread_state_(); }
  // Whether the innermost frame's function has this name, which is in ASCII.
  bool is_in_function(std::string_view name) const;
  // The first argument of the innermost frame, if its function has this name. Otherwise zero.
  Object self_in(std::string_view name) const;

  // `on_death` is then called, with the GIL, just before any instance of a Python class is freed.
  void watch_module_calls(void (*on_death)(Object instance)) const;

  // Any address inside the interpreter.
  const void* address() const { return reinterpret_cast<const void*>(line_of_); }

  // One of its functions, or null.
  void* symbol(const char* name) const;

  // For a reader of other threads' frames. Any of these may be null.
  struct Interpreter {
    int (*is_running)() = nullptr;
    uintptr_t (*main)() = nullptr;
    uintptr_t (*first_thread)(uintptr_t interpreter) = nullptr;
    uintptr_t runtime = 0;
    Object code_type = 0;
  };
  const Interpreter& interpreter() const { return interpreter_; }
  const PythonLayout& layout() const { return layout_; }
  // While this stays the same, a code object at the address is still the same one.
  static uint32_t deaths_of_code_at(uintptr_t address);

 private:
  explicit Python(const PythonLayout& layout) : layout_(layout) {}
  static const Python* load();

  template <class T>
  static T read(const char* object, size_t offset) {
    T value;
    std::memcpy(&value, object + offset, sizeof value);
    return value;
  }
  static const char* object_at(const char* frame, size_t offset) {
    return reinterpret_cast<const char*>(read<uintptr_t>(frame, offset) & ~kPointerFlags);
  }
  Object first_argument(const char* frame) const {
    return reinterpret_cast<Object>(object_at(frame, layout_.frame_locals));
  }
  const char* previous(const char* frame) const { return read<const char*>(frame, layout_.frame_previous); }
  bool is_internal(const char* frame) const {
    return layout_.frame_owner != 0 && frame[layout_.frame_owner] >= kFirstInternalOwner;
  }
  // Null for a frame that Python's own tracebacks leave out.
  const char* code_of(const char* frame) const;
  uintptr_t entry_of(const char* frame) const;
  int offset_in(const char* frame, const char* code) const;
  std::string text(const char* string) const;
  Frame describe(const char* frame, const char* code) const;

  PythonLayout layout_;
  Interpreter interpreter_;
  int (*is_running_)() = nullptr;
  const char* (*thread_state_)() = nullptr;
  const char* (*running_state_)() = nullptr;
  int (*line_of_)(const char* code, int offset) = nullptr;
  char* code_type_ = nullptr;
  char* object_type_ = nullptr;
  Object cell_type_ = 0;
  mutable std::atomic<const char*> module_call_ = nullptr;  // the code of nn.Module.__call__, once it is seen
};

}  // namespace clprof::shim
