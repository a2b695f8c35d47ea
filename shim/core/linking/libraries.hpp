// Looking into the host's loaded libraries, past our own dlsym.
#pragma once

#include <link.h>

#include <string>
#include <vector>

namespace clprof::shim {

using Dlsym = void* (*)(void*, const char*);

// Works before any constructor has run, which is when sanitizers call dlsym.
Dlsym libc_dlsym();

// What the host would have called without us, if that is in the global scope.
void* find_next(const char* name);
// Looks in the loaded object that holds `address`, and in its dependencies.
void* find_near(const void* address, const char* name);
void* find_in(const std::string& loaded_library, const char* name);
std::vector<std::string> loaded_libraries();
// Whether this file's name, or any loaded library's, has one of these starts.
bool name_starts_with(std::string_view path, std::initializer_list<std::string_view> starts);
bool has_library(std::initializer_list<std::string_view> starts);
// As `find_near`; failing that, in any loaded library. A tail call or ctypes hides the true caller.
void* find_private(const void* caller, const char* name);
// Looks in the global scope, and then in a libpython that was loaded outside it.
void* find_in_python(const char* name);

// The object that holds `address`, and its path; or null.
link_map* link_map_of(const void* address);
const char* library_of(const void* address);
// Keeps the object that holds `address` mapped, whatever the host closes.
void pin_library(const void* address);
// Whether the object that holds `address` was loaded before us: the program, or an earlier preload.
bool precedes_us(const void* address);
bool is_ours(const void* address);
// The first call is at load; later ones are safe in a signal handler.
const char* own_path();

}  // namespace clprof::shim
