// Names PyTorch's operators from its exported symbols, where it does not report them itself. It is done here
// so that the log needs no libtorch to be read.
#pragma once

namespace clprof::shim::torch {

inline constexpr const char* kLibrary = "libtorch_cpu";

// Until it is, this takes a few system calls.
bool is_loaded();
// Whether it can be called too: another thread may still be loading it.
bool is_ready();
// What shows that: it was there when we were loaded, or Python is about to start a module of its.
void note_if_loaded();
void note_ready();

// "aten::addmm" or "AddmmBackward0", interned; null if the address is in neither kind of function.
const char* operator_at(const void* address);

}  // namespace clprof::shim::torch
