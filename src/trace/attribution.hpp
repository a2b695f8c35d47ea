// Which frame of a stack is the user's.
#pragma once

#include "trace/model.hpp"

namespace clprof::trace {

// The innermost frame outside the GPU framework and the `skipped` packages and functions: a Python frame if
// there are any. Null if there is none.
const Frame* users_frame(const Frame* innermost, const std::vector<std::string>& skipped);

// PyTorch's operators, the outermost first.
std::vector<const std::string*> operator_names(const Frame* innermost);

}  // namespace clprof::trace
