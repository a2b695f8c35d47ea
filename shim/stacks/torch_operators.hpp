// Names PyTorch's operators from its exported symbols. It is done here so that the log needs no libtorch to
// be read.
#pragma once

namespace clprof::shim::stacks {

// Cheap unless a library has been loaded since the last call.
bool has_torch();
// "aten::addmm" or "AddmmBackward0", interned; null if the address is in neither kind of function.
const char* torch_operator_at(const void* address);
void forget_operators_after_fork();

}  // namespace clprof::shim::stacks
