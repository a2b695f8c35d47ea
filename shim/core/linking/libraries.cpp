#include "core/linking/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/linking/fork_gate.hpp"
#include "core/process/process.hpp"
#include "core/processor/processor.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];
// NOLINTEND(bugprone-reserved-identifier)

namespace clprof::shim {

link_map* link_map_of(const void* address) {
  Dl_info info{};
  void* map = nullptr;
  return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(map) : nullptr;
}

const char* library_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : nullptr;
}

Dlsym libc_dlsym() {
  static constinit std::atomic<Dlsym> cached;
  Dlsym found = cached.load(std::memory_order_relaxed);
  if (!found) cached = found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", processor::kOldestGlibc));
  return found;
}

void* find_next(const char* name) {
  void* const found = libc_dlsym()(RTLD_NEXT, name);
  asm volatile("");  // no tail call: "next" is counted from the return address, which must be ours
  return found;
}

void* find_in(const std::string& loaded_library, const char* name) {
  void* const handle = dlopen(loaded_library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  void* const found = libc_dlsym()(handle, name);
  dlclose(handle);
  return is_ours(found) ? nullptr : found;
}

void* find_near(const void* address, const char* name) {
  const char* const library = library_of(address);
  return library ? find_in(library, name) : nullptr;
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const HoldOffForks hold;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        if (*info->dlpi_name) static_cast<std::vector<std::string>*>(out)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

void* find_private(const void* caller, const char* name) {
  if (void* const found = find_near(caller, name)) return found;
  for (const std::string& library : loaded_libraries()) {
    if (void* const found = find_in(library, name)) return found;
  }
  return nullptr;
}

void* find_in_python(const char* name) {
  if (void* const global = libc_dlsym()(RTLD_DEFAULT, name)) return global;
  for (const std::string& library : loaded_libraries()) {
    if (void* const found = name_starts_with(library, {"libpython3"}) ? find_in(library, name) : nullptr)
      return found;
  }
  return nullptr;
}

void pin_library(const void* address) {
  const char* const library = library_of(address);
  if (library && !dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
}

bool precedes_us(const void* address) {
  const link_map* const wanted = link_map_of(address);
  for (const link_map* map = link_map_of(__ehdr_start); wanted && map; map = map->l_prev) {
    if (map->l_prev == wanted) return true;
  }
  return false;
}

bool is_ours(const void* address) { return address >= __ehdr_start && address < _end; }

bool name_starts_with(std::string_view path, std::initializer_list<std::string_view> starts) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool has_library(std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(loaded_libraries(),
                             [&](std::string_view path) { return name_starts_with(path, starts); });
}

const char* own_path() {
  static constinit std::atomic<const char*> known = nullptr;
  if (known) return known;
  const char* path = library_of(__ehdr_start);
  if (path && *path != '/') path = realpath((starting_folder() + "/" + path).c_str(), nullptr) ?: path;
  return known = path ? path : "";
}

}  // namespace clprof::shim
