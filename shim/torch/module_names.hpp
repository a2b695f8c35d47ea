// Gives each nn.Module its path in its model, as named_modules() would. The model is read only with the GIL,
// when one of its modules is first called.
#pragma once

#include "python/python.hpp"

namespace clprof::shim::torch {

void follow_modules(const Python& python);

// For `Python::digest`: makes a digest of the modules' addresses, from zero.
struct AddToDigest {
  uint64_t& addresses;
  void operator()(Object module) const { addresses = mix(addresses, module); }
};
// For the modules in that span of the calling thread's frames: a digest of their names, which unlike their
// addresses are never reused for something else.
uint64_t digest_of_names(const Python& python, Python::Span span, uint64_t addresses);
// Names the frames of the modules, innermost first, and leaves out those of mere wrappers and any with no
// name yet.
void name_modules(const Python& python, std::vector<Frame>& frames);

}  // namespace clprof::shim::torch
