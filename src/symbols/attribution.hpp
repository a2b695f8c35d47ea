// Which frame of a stack is the user's.
#pragma once

#include "model/model.hpp"

namespace clprof::symbols {

// The innermost frame outside the GPU framework and the `skipped` packages and functions: a Python frame if
// there are any. Null if there is none.
const model::Frame* users_frame(const model::Frame* innermost, const std::vector<std::string>& skipped);

// Sets the site's module, shapes, FLOPs and backward frame from its stack.
void place_in_torch_model(model::Site& site);

// PyTorch's operators, the outermost first, or a library's entry point.
std::vector<const std::string*> operator_names(const model::Frame* innermost);

}  // namespace clprof::symbols
