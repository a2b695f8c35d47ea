#pragma once

#include <string>

namespace clprof::launch {

// Adds to a finished log the functions and lines of its addresses, for each binary that has lines. The log
// then outlasts a rebuild. Throws Error.
void keep_native_names(const std::string& path, bool with_text);

}  // namespace clprof::launch
