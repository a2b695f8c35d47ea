#pragma once

#include <cstring>
#include <vector>

#include "stacks/frame.hpp"
#include "stacks/python_layout.hpp"

namespace clprof::shim::stacks {

// Reads the calling thread's own frames. They cannot change while it is inside our call, so no GIL is needed,
// and no reference count is touched.
class Python {
 public:
  // Null if the process has no CPython, or one that we cannot read; that gets one notice.
  static const Python* find();

  // A digest of the code and position of each frame. It is `seed` itself if there are none.
  uint64_t digest(uint64_t seed, size_t most) const {
    const bool has_index = layout_.frame_owner == 0;
    for (const char* frame = innermost(); frame && most != 0; frame = previous(frame), --most) {
      const uint64_t position = has_index ? read<uint32_t>(frame, layout_.frame_position)
                                          : read<uint64_t>(frame, layout_.frame_position);
      seed = mix(seed, read<uint64_t>(frame, layout_.frame_code) + position * 0x1'0000'0001'0001);
    }
    return seed;
  }
  // Innermost first.
  std::vector<Frame> frames(size_t most) const;
  // Any address inside the interpreter.
  const void* address() const { return reinterpret_cast<const void*>(line_of_); }

 private:
  explicit Python(const PythonLayout& layout) : layout_(layout) {}

  template <class T>
  static T read(const char* object, size_t offset) {
    T value;
    std::memcpy(&value, object + offset, sizeof value);
    return value;
  }
  const char* innermost() const {
    const char* const thread = is_running_() ? thread_state_() : nullptr;
    const char* const link = thread ? read<const char*>(thread, layout_.thread_frame) : nullptr;
    return link && layout_.cframe_frame >= 0 ? read<const char*>(link, layout_.cframe_frame) : link;
  }
  const char* previous(const char* frame) const { return read<const char*>(frame, layout_.frame_previous); }
  const char* text(const char* string) const;

  PythonLayout layout_;
  int (*is_running_)() = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*line_of_)(const char* code, int offset) = nullptr;
  char* code_type_ = nullptr;
};

}  // namespace clprof::shim::stacks
