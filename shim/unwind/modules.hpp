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

// The mangled name of the function, from the file's own symbol table, which also has those that it does not
// export. It waits for the disk.
std::string function_in_file(const Module& module, const void* address);

// Any name that is not a C++ one is left as it is.
std::string demangled(const std::string& symbol);

}  // namespace clprof::shim
