#pragma once

#include <string>

namespace clprof::shim {

// As dlopen with RTLD_LOCAL, lock and all, for a library that only we need. A library that the host loads
// later gets the copy that it would have got without us, whatever this one is called.
void* load_privately(const std::string& name_or_path);

}  // namespace clprof::shim
