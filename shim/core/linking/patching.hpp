// Changes to the tables that the dynamic loader keeps in a loaded library.
#pragma once

#include <atomic>
#include <string_view>

namespace clprof::shim {

// Keeps the loader from taking this library for a later demand of its soname. Its path still finds it.
void hide_soname(void* handle);

// Sends the library's own calls of the function whose name starts so to `replacement`. `original` is set
// first. False if it has no such calls.
bool redirect_import(void* handle, std::string_view start, void* replacement, std::atomic<void*>& original);

}  // namespace clprof::shim
