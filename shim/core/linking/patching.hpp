// Changes to the tables that the dynamic loader keeps in a library. It must be fully loaded, and stay so.
#pragma once

#include <atomic>

#include "core/linking/loaded_library.hpp"

namespace clprof::shim {

// Sets a word of the library, even a read-only one. False if the system forbids that.
bool overwrite(const LoadedLibrary& library, uint64_t& word, uint64_t value);

// Keeps the loader from taking this library for a later demand of its soname. Its path still finds it.
void hide_soname(void* handle);

// Sends the library's own calls of the function whose name starts so to `replacement`. `original` is set
// first. False if it has no such calls.
bool redirect_import(const LoadedLibrary& library, std::string_view start, void* replacement,
                     std::atomic<void*>& original);

}  // namespace clprof::shim
