#pragma once

#include <unwind.h>

#include <span>

namespace clprof::shim {

// libunwind is given up if the fork caught another thread inside it, perhaps with one of its locks.
void check_libunwind_after_fork();

// As _Unwind_Backtrace, which is slow but tells where each frame lies.
void walk_frames(_Unwind_Trace_Fn visit, void* state);
// Fills `addresses` with return addresses, innermost first, and returns the part that is used.
std::span<void*> unwind(std::span<void*> addresses);

// A return address may already be on the next line, or in the next function.
inline const void* call_before(const void* return_address) {
  return static_cast<const char*>(return_address) - 1;
}

}  // namespace clprof::shim
