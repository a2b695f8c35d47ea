// Gives each nn.Module its path in its model, as named_modules() would. The model is read only with the GIL,
// when one of its modules is first called.
#pragma once

#include <span>

#include "python/python.hpp"

namespace clprof::shim::torch {

void follow_modules(const Python& python);

// The modules that the calling thread is in, innermost first.
using ModuleCalls = std::span<const Object>;
// A digest of their names, which unlike their addresses are never reused for something else.
uint64_t digest_of_names(const Python& python, ModuleCalls calls);
// Names the frames of the modules, innermost first, and leaves out those of mere wrappers and any with no
// name yet.
void name_modules(const Python& python, std::vector<Frame>& frames);

}  // namespace clprof::shim::torch
