// The host's libtorch, if it is a release whose layout we know.
#pragma once

#include "torch/layout.hpp"

namespace clprof::shim::torch {

struct Library {
  Layout layout;
  bool has_shapes;  // false if that layout may not be this build's
  uint64_t (*add_callback)(Callback callback);
  const char* (*name_of)(const Call* call);
  bool (*is_async)(const Call* call);
  uint64_t (*thread_number)();
  uint64_t (*next_node_number)();  // of the calling thread
  int (*backward_pass_number)();   // -1 outside any

  void add(size_t scope, Callback callback) const {
    callback.scopes[scope] = true;
    add_callback(callback);
  }
};

// Python is about to start a module that may be PyTorch's. It needs the GIL.
void note_import();
// Null if PyTorch is not loaded, or is of another release. With `warns`, the latter gets one notice.
const Library* find_library(bool warns);
// Once it has been found.
const Library& library();

}  // namespace clprof::shim::torch
