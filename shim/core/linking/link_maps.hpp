// The dynamic loader's own list of libraries, read without its lock. Another thread may be changing the list,
// so whatever can be freed is only ever copied.
#pragma once

#include <link.h>

#include <string>
#include <vector>

namespace clprof::shim {

struct LinkMap {
  const link_map* address = nullptr;  // also the library's handle
  const char* name = nullptr;         // the loader's copy of the path
  std::string path;                   // as the loader found it; empty for the program
  uintptr_t bias = 0;                 // added to the addresses in its file
  uintptr_t dynamic = 0;
  uintptr_t segments = 0;
  size_t segment_count = 0;
  bool is_permanent = false;  // it came with the program, so it cannot be unloaded

  bool operator==(const LinkMap&) const = default;
};

// In the order of loading. A library is listed as soon as it is mapped, before it can be called.
std::vector<LinkMap> read_link_maps();
bool is_listed(const LinkMap& map);
// False once another library has been loaded after it.
bool is_last(const LinkMap& map);

// The libraries that any other can bind to, in the order in which they are searched. Empty if unknown.
std::vector<const link_map*> global_scope();

const link_map& own_link_map();
// Whether we came with the program, and so our exports take the place of libc's.
bool is_preloaded();

// These two need no memory and no system call, so they suit a process that may never record. The first is for
// a constructor. In the second, `handle` is from dlopen, and its dependencies count.
bool has_library_at_load(std::string_view start_of_file_name);
bool has_library_in(const void* handle, std::string_view start_of_file_name);

inline std::string_view file_name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// As `copy_safely`, for what an unload can take away. In a sandbox that one probes and then reads, so there
// these take turns with dlclose.
bool copy_despite_unloads(void* to, uintptr_t from, size_t size);
template <class T>
T read_despite_unloads(uintptr_t address) {
  T value{};
  return copy_despite_unloads(&value, address, sizeof value) ? value : T{};
}
void begin_unloading();
void end_unloading();

// The C string at this address, or as much of it as can be read.
std::string read_text_safely(uintptr_t address);

}  // namespace clprof::shim
