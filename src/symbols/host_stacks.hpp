// Which frames of a sampled stack are the user's.
#pragma once

#include "model/model.hpp"

namespace clprof::symbols {

// The installed package that a Python file is in, such as "numpy". Empty if it is in none.
std::string_view package_of(std::string_view file);

// Fills in which of the stack's frames are the user's: those outside the installed packages, and those in
// `own_packages`, the ones that launch work. Failing all of these, the innermost frame has to do.
void attribute(model::HostStack& stack, const std::set<std::string_view>& own_packages, model::Model& model);

// A comprehension counts as part of the function that it is written in.
const model::Frame& function_around(const model::Frame& frame);

}  // namespace clprof::symbols
