// Names the function of a numerical library that the program called, such as cublasSgemm.
#pragma once

#include <span>

namespace clprof::shim {

bool is_in_numerical_library(const void* address);
// From return addresses, innermost first. Interned; null if none is in such a library.
const char* entry_point_in(std::span<void* const> addresses);

}  // namespace clprof::shim
