// An OpenCL driver that runs nothing, for what PoCL cannot do. Select it with OCL_ICD_VENDORS=PATH.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <string>

#include "opencl/hook_list.hpp"

#pragma GCC visibility push(hidden)
namespace fake {

enum class Fault : uint8_t { none, end_before_start, start_before_submit, zeros, unwritten, refused };
enum class Callbacks : uint8_t { at_once, late, never };

// Each member is set by the variable FAKE_CL_ and its name in capitals.
struct Script {
  bool zero_cost;        // kernels and events do the least possible, and ignore the rest
  int64_t offset_ns;     // of the device clock from CLOCK_MONOTONIC
  int64_t drift_ppm;     // how much faster the device clock runs
  int64_t longer_by_ns;  // added to each command's duration
  bool stuck;            // every time is 0
  Fault fault;           // spoils every second command's times
  Callbacks callbacks;   // `late` ones run inside the next enqueue
  bool shuts_down;       // the first command adds an exit handler, after which any call aborts
  bool spoils_errno;     // in queries and reference counting
  bool counts_events;    // prints how many are alive at the very end, and to stderr how many were made
  bool refuses_profiling;
  bool holds_back;        // all but a queue's first command stay CL_SUBMITTED
  bool counts_questions;  // prints how often the program's own threads asked about such a command
  bool frozen;            // all commands have the same times
  bool careless;          // answers a query about a kernel that it does not know with the 32-bit number 1
  bool wants_device;      // for a query about a kernel's groups, as if the context had several
};
extern const Script script;

// What every entry point does first.
extern std::atomic<bool> is_shut_down;
[[noreturn]] void die_of_late_call();
inline void enter() {
  if (is_shut_down.load(std::memory_order_relaxed)) die_of_late_call();
}
inline void enter_query() {
  enter();
  if (script.spoils_errno) errno = EDOM;
}

uint64_t device_time();

extern cl_icd_dispatch table;
// The loader finds the table at the start of every handle.
struct Object {
  const cl_icd_dispatch* dispatch = &table;
};

struct Reply {
  size_t capacity;
  void* out;
  size_t* size_out;

  cl_int bytes(const void* value, size_t size) const {
    if (out && capacity < size) return CL_INVALID_VALUE;
    if (out) std::memcpy(out, value, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
  }
  template <class Value>
  cl_int value(Value value) const {
    return bytes(&value, sizeof value);
  }
  cl_int text(const std::string& text) const { return bytes(text.c_str(), text.size() + 1); }
};

template <class Handle>
Handle* created(Handle* handle, cl_int* error) {
  enter();
  if (error) *error = CL_SUCCESS;
  return handle;
}

cl_device_id the_device();
cl_command_queue create_queue_with_properties(cl_context, cl_device_id, const cl_queue_properties*, cl_int*);
// Every command ends here, and is complete on return.
cl_int submit(cl_command_queue queue, cl_event* event);
void add_commands(cl_icd_dispatch& table);
void* find_extension(const char* name);

}  // namespace fake
#pragma GCC visibility pop
