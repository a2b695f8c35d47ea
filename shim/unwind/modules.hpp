// The program and its libraries, as they are loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clprof::shim {

struct Module {
  std::string path;
  std::string build_id;
  uintptr_t bias = 0;  // added to the addresses in its file
  bool is_program = false;
  std::vector<std::string_view> constants;  // its read-only data
};

std::optional<Module> module_at(const void* address);
std::optional<Module> module_named(std::string_view start_of_file_name);
// Quicker than `module_at`. Empty for the program itself.
std::string file_name_at(const void* address);

// How many libraries have ever been loaded, and unloaded.
struct LoadCounts {
  uint64_t loads = 0;
  uint64_t unloads = 0;
};
LoadCounts load_counts();

// The mangled name of the function, from the file's own symbol table: dladdr knows only exported ones.
std::string function_in_file(const Module& module, const void* address);
// Any name that is not a C++ one is left as it is.
std::string demangled(const std::string& symbol);

}  // namespace clprof::shim
