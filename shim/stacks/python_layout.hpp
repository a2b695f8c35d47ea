// Where CPython keeps what we read, as byte offsets, for release builds with the GIL on x86-64.
#pragma once

#include <array>
#include <cstddef>

namespace clprof::shim::stacks {

struct PythonLayout {
  int minor;
  size_t thread_frame;  // in the thread state; on 3.11 and 3.12 it leads to a _PyCFrame
  int cframe_frame;     // negative where there is none
  size_t frame_previous;
  size_t frame_code;
  size_t frame_position;  // an index before 3.11, then a pointer into the code
  size_t frame_owner;     // from 3.11
  size_t code_file;
  size_t code_name;
  size_t code_first_line;
  size_t code_instructions;     // from 3.11
  size_t code_first_traceable;  // from 3.11
  size_t ascii_size;
  size_t compact_size;
};

inline constexpr std::array<PythonLayout, 6> kPythonLayouts{{
    {9, 24, -1, 24, 32, 104, 0, 104, 112, 40, 0, 0, 48, 72},
    {10, 24, -1, 24, 32, 96, 0, 104, 112, 40, 0, 0, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 112, 120, 72, 184, 168, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 112, 120, 68, 192, 176, 40, 56},
    {13, 72, -1, 8, 0, 56, 70, 112, 120, 68, 200, 184, 40, 56},
    {14, 72, -1, 8, 0, 56, 74, 112, 120, 68, 208, 192, 40, 56},
}};

// The same in all of them.
inline constexpr size_t kObjectType = 8, kTypeDealloc = 48, kStringLength = 16, kStringState = 32;
inline constexpr char kOwnedByGenerator = 1, kFirstInternalOwner = 3;

}  // namespace clprof::shim::stacks
