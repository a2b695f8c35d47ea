#include "mpi/backend.hpp"

#include <dlfcn.h>
#include <link.h>
#include <algorithm>
#include <set>

#include "core/basics/per_process.hpp"
#include "mpi/calls.hpp"
#include "mpi/groups.hpp"
#include "unwind/modules.hpp"

namespace clprof::shim::mpi {
namespace {

constinit std::atomic<uint64_t> loads_seen = 0;
CLPROF_PER_PROCESS Lazy<Guarded<std::set<std::string>>> followed_libraries;

bool is_mpi(std::string_view path) { return name_starts_with(path, {"libmpi"}); }

// MPI's calls of itself are not the program's. Its bindings for Fortran and C++ are in other libraries.
bool is_inside_mpi(std::string_view path) {
  return name_starts_with(path, {"libmpi.", "libmpi-", "libmpich.", "libmpi_abi.", "mca_", "libmca_"});
}

// This is before MPI_Init, so that every rank numbers the collectives alike. No library may be opened yet:
// that would run its constructors out of turn.
void at_load() {
  link_map* first = link_map_of(&loads_seen);
  if (!first) return;
  while (first->l_prev) first = first->l_prev;
  bool has_mpi = false;
  for (const link_map* map = first; map; map = map->l_next) has_mpi |= is_mpi(map->l_name);
  for (link_map* map = has_mpi ? first : nullptr; map; map = map->l_next) {
    if (!is_inside_mpi(map->l_name)) redirect_imports(map, Scope::global, redirection_of);
  }
}

void follow(void* handle) { redirect_imports(handle, Scope::also_its_own, redirection_of); }

// Opening a library waits for a load of it that is still under way.
void follow_new_libraries() {
  const uint64_t loads = load_counts().loads;
  if (loads_seen.exchange(loads) == loads) return;
  const std::vector<std::string> paths = loaded_libraries();
  if (std::ranges::none_of(paths, is_mpi)) return;
  std::set<std::string> seen;
  auto& [mutex, followed] = followed_libraries.get();
  {
    const std::lock_guard lock(mutex);
    seen = followed;
  }
  for (const std::string& path : paths) {
    if (is_inside_mpi(path) || seen.contains(path)) continue;
    if (void* const handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      follow(handle);
      dlclose(handle);
    }
  }
  dlerror();
  const std::lock_guard lock(mutex);
  followed = {paths.begin(), paths.end()};
}

// A Python module may call MPI as soon as its entry point has been found.
void before_entry_point(void* handle, std::string_view name) {
  if (!name.starts_with("PyInit_")) return;
  follow_new_libraries();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && followed_libraries.existing()) follow(handle);
}

}  // namespace

constinit const Backend kBackend{
    .at_load = at_load, .tick = follow_new_libraries, .before_entry_point = before_entry_point};

}  // namespace clprof::shim::mpi
