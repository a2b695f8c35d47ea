// Where CPython keeps what we read, as byte offsets, for release builds with the GIL.
#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace clprof::shim {

struct PythonLayout {
  int minor;
  size_t thread_frame;  // in the thread state; on 3.11 and 3.12 it leads to a _PyCFrame
  int cframe_frame;     // negative where there is none
  size_t frame_previous;
  size_t frame_code;
  size_t frame_position;  // an index before 3.11, then a pointer into the code
  size_t frame_owner;     // from 3.11
  size_t frame_globals;
  size_t frame_locals;
  size_t code_file;
  size_t code_name;
  size_t code_qualified_name;  // from 3.11
  size_t code_first_line;
  size_t code_local_count;
  size_t code_instructions;     // from 3.11
  size_t code_first_traceable;  // from 3.11
  size_t ascii_size;
  size_t compact_size;
};

inline constexpr std::array<PythonLayout, 7> kPythonLayouts{{
    {9, 24, -1, 24, 32, 104, 0, 48, 360, 104, 112, 0, 40, 28, 0, 0, 48, 72},
    {10, 24, -1, 24, 32, 96, 0, 48, 352, 104, 112, 0, 40, 28, 0, 0, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 8, 72, 112, 120, 128, 72, 76, 184, 168, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 24, 72, 112, 120, 128, 68, 72, 192, 176, 40, 56},
    {13, 72, -1, 8, 0, 56, 70, 24, 72, 112, 120, 128, 68, 72, 200, 184, 40, 56},
    {14, 72, -1, 8, 0, 56, 74, 24, 80, 112, 120, 128, 68, 72, 208, 192, 40, 56},
    {15, 72, -1, 8, 0, 56, 74, 24, 80, 112, 120, 128, 68, 72, 208, 192, 40, 56},
}};

// What else is needed to read the stacks of other threads.
struct PythonThreadsLayout {
  int minor;
  size_t thread_id;  // a pthread_t before 3.11, then the kernel's id
  size_t gil;        // in the runtime's state; from 3.12, a pointer in the interpreter's
  size_t is_collecting;
  size_t code_lines;
  size_t frame_state;  // before 3.11
  int state_executing;
  std::array<uint8_t, 3> returns;  // the opcodes that end a frame, from 3.11
};

inline constexpr std::array<PythonThreadsLayout, 7> kPythonThreadsLayouts{{
    {9, 176, 352, 816, 120, 116, 1, {0, 0, 0}},
    {10, 176, 352, 816, 120, 108, 0, {0, 0, 0}},
    {11, 160, 360, 848, 136, 0, 0, {83, 83, 75}},
    {12, 144, 384, 312, 136, 0, 0, {83, 121, 75}},
    {13, 160, 16, 7600, 136, 0, 0, {36, 103, 35}},
    {14, 160, 16, 7600, 136, 0, 0, {35, 35, 34}},
    {15, 184, 16, 7512, 136, 0, 0, {33, 33, 32}},
}};

// The same in all of them.
inline constexpr size_t kNextThread = 8, kBytesData = 32, kGilHolder = 8, kGilLocked = 16, kGilSwitches = 24;
inline constexpr size_t kGilFields = 32;
inline constexpr size_t kGilSize = kGilFields + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
inline constexpr size_t kFirstThread = 8;   // before 3.11
inline constexpr size_t kOuterCFrame = 16;  // in 3.11
inline constexpr int kInstructionSize = 2;
inline constexpr size_t kObjectType = 8, kStringLength = 16, kStringState = 32, kTupleSize = 16,
                        kCellValue = 16;
inline constexpr size_t kTypeName = 24, kTypeDealloc = 48, kTypeBases = 344;
inline constexpr char kOwnedByGenerator = 1, kFirstInternalOwner = 3;
// From 3.14, a frame keeps flags in its pointers to objects.
inline constexpr uintptr_t kPointerFlags = 3;

}  // namespace clprof::shim
