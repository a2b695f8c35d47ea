// Where the library is, and how a program is made to load it.
#pragma once

#include <string>
#include <vector>

namespace clprof::launch {

// The libclprof.so that was built or installed with this tool. Throws Error if it is gone.
std::string library_path();
// The variables that make a program load it, with their new values.
std::vector<std::pair<const char*, std::string>> preload_variables();

}  // namespace clprof::launch
