// The program and its libraries, as the log describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clprof::shim {

struct Module {
  std::string path;  // absolute, but with its links unresolved, which would need the disk
  std::string build_id;
  uintptr_t bias = 0;  // added to the addresses in its file
  bool is_program = false;
};

std::optional<Module> module_at(const void* address);

// These two read a file's own symbol table, which also has the functions that it does not export.
// The mangled name of the function. It waits for the disk.
std::string function_in_file(const Module& module, const void* address);
// For a thread of ours: finds the parts of the program that are OpenCL's C++ bindings, and were not inlined.
void find_bindings_in_program();
// False for a library and for those bindings, and until they have been found. Then the epoch rises.
bool is_programs_own_code(const void* address);

// Any name that is not a C++ one is left as it is.
std::string demangled(const std::string& symbol);

}  // namespace clprof::shim
