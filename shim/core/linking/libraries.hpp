// Looking into the host's loaded libraries. Nothing here takes the dynamic loader's lock, but where it says
// so: a thread that holds that lock may be in a constructor, waiting for a lock that our caller holds.
#pragma once

#include <string>
#include <vector>

#include "core/linking/loaded_library.hpp"

namespace clprof::shim {

// In the order of loading. The last may still be being loaded, and then they cannot be called yet.
using Libraries = std::shared_ptr<const std::vector<LibraryPointer>>;
Libraries libraries();
// These give null if there is none.
LibraryPointer library_at(const void* address);
LibraryPointer library_named(std::string_view start_of_file_name);
// How many of the libraries that we have listed have been unloaded. It follows dlclose, if that reaches us,
// and `read_libraries`.
uint64_t unload_count();
// Reads the whole list again, which takes a few system calls for each library.
// What is known of each is kept, but for `outdated`.
Libraries read_libraries(const LoadedLibrary* outdated = nullptr);
// The same, but only if we have listed one that can be unloaded.
void notice_closed_libraries();

// As dlsym with RTLD_DEFAULT, and with RTLD_NEXT: what the host would have called without us.
void* find_global(const char* name);
void* find_next(const char* name);
// These look in one library and its dependencies, and skip our own exports. The second takes a path or
// soname.
void* find_near(const void* address, const char* name);
void* find_in(const std::string& loaded_library, const char* name);
// As `find_near`; failing that, in any loaded library. A tail call or ctypes hides the true caller.
void* find_private(const void* caller, const char* name);
// Looks in the global scope, and then in a libpython that was loaded outside it.
void* find_in_python(const char* name);

std::vector<std::string> loaded_libraries();
// Whether this file's name, or any loaded library's, has one of these starts.
bool name_starts_with(std::string_view path, std::initializer_list<std::string_view> starts);
bool has_library(std::initializer_list<std::string_view> starts);
// The path of the object that holds `address`, or null.
const char* library_of(const void* address);
// Whether the object that holds `address` was loaded before us: the program, or an earlier preload.
bool precedes_us(const void* address);
bool is_ours(const void* address);
// The first call is at load; later ones are safe in a signal handler.
const char* own_path();

// Keeps the object that holds `address` mapped, whatever the host closes. The loader is told at the next
// dlclose, or by `apply_pins`, which takes its lock.
void pin_library(const void* address);
void apply_pins();

// The loader's own, past our hook. They take its lock, but work before any constructor has run, which is when
// sanitizers and allocators call dlsym.
using Dlsym = void* (*)(void*, const char*);
Dlsym libc_dlsym();
int libc_dlclose(void* handle);
void* ask_loader_for_next(const char* name);

}  // namespace clprof::shim
