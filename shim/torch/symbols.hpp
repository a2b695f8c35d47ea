// Names PyTorch's operators from its exported symbols, where it does not report them itself. It is done here
// so that the log needs no libtorch to be read.
#pragma once

namespace clprof::shim::torch {

inline constexpr const char* kLibrary = "libtorch_cpu";

// Cheap unless a library has been loaded since the last call.
bool is_loaded();
// "aten::addmm" or "AddmmBackward0", interned; null if the address is in neither kind of function.
const char* operator_at(const void* address);

}  // namespace clprof::shim::torch
