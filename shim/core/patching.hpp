// Changes to the tables that the dynamic loader keeps in a loaded library.
#pragma once

#include <string>
#include <string_view>

namespace clprof::shim {

// Keeps the loader from taking this library for a later demand of its soname. Its path still finds it.
void hide_soname(void* handle);

// The full name of a function that the library calls in another one, or an empty string.
std::string import_starting_with(void* handle, std::string_view start);
// Sends the library's own calls of that function to `replacement`. False if it has none.
bool redirect_import(void* handle, std::string_view name, void* replacement);

}  // namespace clprof::shim
